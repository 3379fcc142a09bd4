"""Users and groups, as units and tmpfiles name them."""

from __future__ import annotations

import grp
import os
import pwd

from . import syntax
from .errors import ServiceError
from .unit import Unit


def user(name: str) -> pwd.struct_passwd:
    try:
        return pwd.getpwuid(int(name)) if name.isdecimal() else pwd.getpwnam(name)
    except KeyError:
        if name.isdecimal():
            return pwd.struct_passwd((name, "x", int(name), int(name), "", "/", "/bin/sh"))
        raise ServiceError(f"the user {name} does not exist") from None


def group_id(name: str) -> int:
    try:
        return int(name) if name.isdecimal() else grp.getgrnam(name).gr_gid
    except KeyError:
        raise ServiceError(f"the group {name} does not exist") from None


def owner_of(unit: Unit) -> tuple[pwd.struct_passwd, int]:
    """The user and the group that the unit's commands run as."""
    if syntax.is_true(unit.value("DynamicUser")) and unit.value("User") not in (
        each.pw_name for each in pwd.getpwall()
    ):
        return user("nobody"), user("nobody").pw_gid
    account = user(unit.value("User", str(os.getuid())))
    if unit.value("Group"):
        return account, group_id(unit.value("Group"))
    return account, account.pw_gid if unit.value("User") else os.getgid()
