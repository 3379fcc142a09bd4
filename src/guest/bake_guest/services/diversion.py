"""Puts bake's systemctl at /usr/bin/systemctl, where installing or upgrading systemd will not replace it."""

from __future__ import annotations

import os

from . import paths

PROGRAM = "/usr/bin/systemctl"
ASIDE = ".bake-diverted"
# dpkg-divert keeps the previous list beside the current one, so a package that calls it copies our entries there.
DPKG_LISTS = ("/var/lib/dpkg/diversions", "/var/lib/dpkg/diversions-old")
# Debian 12's systemd owns the first name, Debian 13's the second.
ENTRIES = [f"{path}\n{path}{ASIDE}\n:\n" for path in ("/bin/systemctl", PROGRAM)]
MARK = "# bake's systemctl\n"


def _launcher(python: str) -> str:
    package = __name__.rpartition(".")[0]
    root = os.path.abspath(__file__).rsplit("/", __name__.count(".") + 1)[0]
    imports = f"import sys\nsys.path.append({root!r})\nfrom {package}.systemctl import main\n"
    return f"#!{python} -IBS\n{MARK}{imports}sys.exit(main())\n"


def _is_ours() -> bool:
    return MARK in paths.read(PROGRAM)[:200]


def divert(python: str) -> None:
    """Edits dpkg's list itself: dpkg-divert would reorder it, and could then not put it back as it was."""
    if os.path.isdir(os.path.dirname(DPKG_LISTS[0])):
        listed = paths.read(DPKG_LISTS[0])
        taken = listed.split("\n")[::3]
        paths.write(DPKG_LISTS[0], listed + "".join(entry for entry in ENTRIES if entry.split()[0] not in taken))
    if os.path.lexists(PROGRAM) and not _is_ours():
        os.rename(PROGRAM, PROGRAM + ASIDE)
    paths.make_folder(os.path.dirname(PROGRAM))
    paths.write(PROGRAM, _launcher(python), 0o755)


def undo() -> None:
    if _is_ours():
        paths.remove(PROGRAM)
    for path in (PROGRAM, "/bin/systemctl"):
        if os.path.lexists(path + ASIDE) and not os.path.lexists(path):
            os.rename(path + ASIDE, path)
        paths.remove(path + ASIDE)
    for path in DPKG_LISTS:
        listed = cleaned = paths.read(path)
        for entry in ENTRIES:
            cleaned = ("\n" + cleaned).replace("\n" + entry, "\n")[1:]
        if cleaned != listed:
            paths.write(path, cleaned)
