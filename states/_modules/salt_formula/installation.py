"""Which Salt a node has, and which it should have."""

from __future__ import annotations

import os
import re
from typing import Any

from salt.exceptions import SaltInvocationError

from .pillar import ROLES, Pillar

VERSION = re.compile(r"\d{4}[\w.+~-]*")


def source(pillar: Pillar, venv: str) -> dict[str, Any]:
    """Where Salt comes from. Both roles share one installation. The engine `present` leaves it as it is."""
    asked = [pillar.setting(role, "source") for role in ROLES if pillar.setting(role, "enabled", True)]
    given = [_checked_source(value) for value in asked if value is not None]
    if any(other != given[0] for other in given):
        raise SaltInvocationError("The master and the minion share one Salt: give both the same pillar `source`.")
    if given:
        return given[0]
    if os.path.exists(os.path.join(venv, "bin", "salt-call")):
        return {"engine": "pip", "version": None}
    return {"engine": "present" if is_installed("salt-call") else "pkg", "version": None}


def _checked_source(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict) or value.get("engine", "pkg") not in ("pkg", "pip"):
        raise SaltInvocationError("Pillar salt:source must be {engine: pkg or pip, version: VERSION}.")
    version = None if value.get("version") in (None, "latest") else str(value["version"])
    if version is not None and not VERSION.fullmatch(version):
        raise SaltInvocationError(f"Pillar salt:source:version is {version!r}: write it like '3008' or '3006.29'.")
    return {**value, "engine": value.get("engine", "pkg"), "version": version}


def is_installed(program: str) -> bool:
    # PATH is no guide: in a build it leads to the Salt that runs the build.
    return any(os.path.exists(os.path.join(folder, program)) for folder in ("/usr/bin", "/usr/local/bin"))


def runs_the_container(daemon: str) -> bool:
    """Whether the daemon is the container's main process or runs beside it, so that no state may restart it."""
    with open("/proc/1/cmdline", "rb") as file:
        words = {os.path.basename(word) for word in re.split(r"[\0\s]", os.fsdecode(file.read()))}
    return daemon in words or (
        not os.path.isdir("/run/systemd/system") and bool(words & {"salt-master", "salt-minion"})
    )
