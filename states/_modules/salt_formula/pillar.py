"""Pillar `salt`, read a key at a time, so that a build's cache depends on no other key."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

import salt.utils.data
from salt.exceptions import SaltInvocationError

Options = dict[str, Any]

ROLES = ("master", "minion")
SECTIONS = (*ROLES, "api", "syndic", "cloud", "salt_cloud_certs", "engines", "beacons", "reactors", "return")


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_plain(item) for item in value]
    return value


def file_name(name: Any, where: str) -> str:
    if not re.fullmatch(r"[^/\0.][^/\0]*", str(name)):
        raise SaltInvocationError(f"{name!r} in pillar {where} names a file: it cannot hold / or start with a dot.")
    return str(name)


class Pillar:
    def __init__(self, data: Mapping[str, Any]) -> None:
        self._data = data

    def get(self, path: str, default: Any = None) -> Any:
        """A copy of a value. Salt 3008's own `pillar.get` masks what it returns outside of a template."""
        value = salt.utils.data.traverse_dict_and_list(self._data, path, None)
        return _plain(default if value is None else value)

    def section(self, path: str) -> Options:
        value = self.get(path, {})
        if not isinstance(value, dict):
            hint = " A minion's master is salt:minion:master." if path == "salt:master" else ""
            raise SaltInvocationError(f"Pillar {path} must be a mapping of settings.{hint}")
        return value

    def setting(self, role: str, key: str, default: Any = None) -> Any:
        """`salt:ROLE:KEY`, else `salt:KEY`."""
        own = self.get(f"salt:{role}:{key}")
        return own if own is not None else self.get(f"salt:{key}", default)

    def levels(self, role: str) -> tuple[Options, Options]:
        """The shared settings that the role does not replace, then the role's own."""
        own = self.section(f"salt:{role}")
        return {key: value for key, value in self.section("salt").items() if key not in (*SECTIONS, *own)}, own

    def wants(self, name: str) -> bool:
        """Whether there is a section `salt:NAME` that is not turned off."""
        return self.get(f"salt:{name}") is not None and bool(self.section(f"salt:{name}").get("enabled", True))
