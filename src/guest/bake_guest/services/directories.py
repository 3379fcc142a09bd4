"""The folders that systemd makes for a daemon: RuntimeDirectory and its kin, and tmpfiles.d."""

from __future__ import annotations

import contextlib
import os

from . import accounts, paths, syntax
from .errors import ServiceError
from .unit import SYSTEM_SPECIFIERS, Unit

ROOTS = {"Runtime": "/run", "State": "/var/lib", "Cache": "/var/cache", "Logs": "/var/log", "Configuration": "/etc"}
TMPFILES = [f"{root}/tmpfiles.d" for root in ("/etc", "/run", "/usr/local/lib", "/usr/lib")]
# systemd's own files, which lay out a whole machine.
MACHINE_TMPFILES = "credstore debian etc home journal-nocow legacy portables provision tmp var x11"


def of_unit(unit: Unit) -> dict[str, list[str]]:
    named = {kind: unit.words(f"{kind}Directory") for kind in ROOTS}
    return {
        kind: [f"{ROOTS[kind]}/{name.partition(':')[0]}" for name in names] for kind, names in named.items() if names
    }


def make_for(unit: Unit, kinds: tuple[str, ...] = tuple(ROOTS)) -> None:
    """They stay when the unit stops: an image that runs the daemon with no init needs them."""
    for kind, folders in of_unit(unit).items():
        for folder in folders if kind in kinds else []:
            account, group = accounts.owner_of(unit)
            paths.make_folder(folder)
            if kind != "Configuration":
                os.chown(folder, account.pw_uid, group)
            os.chmod(folder, int(unit.value(f"{kind}DirectoryMode", "755"), 8))


def make_tmpfiles() -> None:
    """Makes what is missing, and never changes or removes what is there."""
    for file in paths.overlaid(TMPFILES, ".conf"):
        name = os.path.basename(file).removesuffix(".conf")
        if "systemd" not in name and name not in MACHINE_TMPFILES.split():
            for line in paths.read(file).splitlines():
                # As at boot, one line that cannot be carried out does not hold up the rest.
                with contextlib.suppress(ServiceError, OSError, ValueError):
                    _make_entry(line)


def _make_entry(line: str) -> None:
    words = syntax.split_words(line)
    kind, path, mode, user, group = [*words, *"-----"][:5]
    path, kind = syntax.expand_specifiers(path, SYSTEM_SPECIFIERS), kind[:1]
    # After the age comes the argument, which is the rest of the line.
    argument = "" if words[6:] == ["-"] else syntax.expand_specifiers(" ".join(words[6:]), SYSTEM_SPECIFIERS)
    is_folder = kind in ("d", "D", "v", "q", "Q")
    is_volatile = kind in ("f", "F", "L", "p") and path.startswith(("/run/", "/var/run/"))
    if not (is_folder or is_volatile) or not path.startswith("/") or "%" in path or os.path.lexists(path):
        return
    owner = (-1 if user == "-" else accounts.user(user).pw_uid, -1 if group == "-" else accounts.group_id(group))
    paths.make_folder(path if is_folder else os.path.dirname(path))
    if kind == "L":
        os.symlink(argument, path)
        return
    if kind == "p":
        os.mkfifo(path)
    elif not is_folder:
        paths.write(path, argument)
    os.chown(path, *owner, follow_symlinks=False)
    os.chmod(path, (0o755 if is_folder else 0o644) if mode == "-" else int(mode.lstrip("~:"), 8))
