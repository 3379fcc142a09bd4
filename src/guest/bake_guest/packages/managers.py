"""Tells a package manager's command from any other."""

import os
import re
import shlex
from dataclasses import dataclass
from typing import Any, Optional

CHANGING = "install reinstall remove purge autoremove erase uninstall add del build-dep"
UPGRADING = "upgrade dist-upgrade full-upgrade distro-sync"

# By program: the verbs that refresh its index, and those that ask for the latest of everything.
MANAGERS = {
    "apt-get": ("update", UPGRADING),
    "apt": ("update", UPGRADING),
    "apk": ("update", UPGRADING),
    "dnf": ("makecache", f"{UPGRADING} update"),
    "yum": ("makecache", f"{UPGRADING} update"),
    "pip": ("", ""),
}


@dataclass(frozen=True)
class PackageCommand:
    manager: str
    verb: str
    words: list[str]
    refreshes: bool
    upgrades: bool


def recognise(args: Any, shell: bool) -> Optional[PackageCommand]:
    words = _words(args, shell)
    if not words:
        return None
    program, rest = os.path.basename(words[0]), words[1:]
    if re.fullmatch(r"python[\d.]*", program) and "pip" in rest[1:4] and rest[rest.index("pip") - 1] == "-m":
        program = "pip"
    program = re.sub(r"(?<=^pip)[\d.]+$", "", program)
    if program not in MANAGERS:
        return None
    refreshing, upgrading = (verbs.split() for verbs in MANAGERS[program])
    verb = next((word for word in rest if word in (*CHANGING.split(), *refreshing, *upgrading)), None)
    if not verb:
        return None
    upgrades = verb in upgrading or (program == "pip" and ("--upgrade" in rest or "-U" in rest))
    return PackageCommand(program, verb, words, verb in refreshing, upgrades)


def _words(args: Any, shell: bool) -> list[str]:
    if isinstance(args, str):
        # Anything for the shell to do makes it a script, which could run any other command.
        if re.search(r"[;&|`$(){}\n\\#]", args) or (
            shell and re.search(r"[<>]", re.sub(r"'[^']*'|\"[^\"]*\"", "", args))
        ):
            return []
        try:
            return shlex.split(args)
        except ValueError:
            return []
    return [] if shell else [str(word) for word in args]
