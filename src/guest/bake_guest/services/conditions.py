"""The Condition and Assert settings. One that is not known here counts as met."""

from __future__ import annotations

import glob
import os
from collections.abc import Callable

from . import capabilities, paths, syntax
from .unit import Unit

CHECKS: dict[str, Callable[[str], bool]] = {
    "PathExists": os.path.exists,
    "PathExistsGlob": lambda pattern: bool(glob.glob(pattern)),
    "PathIsDirectory": os.path.isdir,
    "PathIsSymbolicLink": os.path.islink,
    "PathIsMountPoint": os.path.ismount,
    "PathIsReadWrite": lambda path: os.path.exists(path) and not os.statvfs(path).f_flag & os.ST_RDONLY,
    "DirectoryNotEmpty": lambda path: bool(paths.listing(path)),
    "FileNotEmpty": lambda path: os.path.isfile(path) and os.path.getsize(path) > 0,
    "FileIsExecutable": lambda path: os.path.isfile(path) and os.access(path, os.X_OK),
    "Virtualization": lambda kind: kind in ("container", "docker") or syntax.is_true(kind),
    "Capability": capabilities.is_held,
    "FirstBoot": lambda wanted: not syntax.is_true(wanted),
    # These describe the host, which must not shape an image.
    "KernelCommandLine": lambda _: False,
    "Security": lambda _: False,
}


def unmet(unit: Unit, family: str) -> str:
    """The setting of the family, "Condition" or "Assert", that keeps the unit from starting, if one does."""
    alternatives = {}
    for suffix, check in CHECKS.items():
        for value in unit.values(family + suffix):
            subject = value.removeprefix("|").lstrip()
            met = check(subject.removeprefix("!").lstrip()) != subject.startswith("!")
            if value.startswith("|"):
                alternatives[f"{family}{suffix}={value}"] = met
            elif not met:
                return f"{family}{suffix}={value}"
    return "" if any(alternatives.values()) else " ".join(alternatives)
