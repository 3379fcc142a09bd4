"""Runs the packages' unit generators, such as the one that ties PostgreSQL's clusters to postgresql.service."""

from __future__ import annotations

import os

from . import paths

FOLDERS = [f"{root}/systemd/system-generators" for root in ("/run", "/etc", "/usr/local/lib", "/lib", "/usr/lib")]
OUTPUTS = [paths.GENERATED, f"{paths.GENERATED}.early", f"{paths.GENERATED}.late"]


def clear() -> None:
    for output in filter(os.path.isdir, OUTPUTS):
        import shutil

        shutil.rmtree(output, ignore_errors=True)


def run() -> None:
    # systemd's own generators describe disks, consoles and the kernel's command line.
    programs = [path for path in paths.overlaid(FOLDERS, "") if not os.path.basename(path).startswith("systemd-")]
    programs = [path for path in programs if os.path.isfile(path) and os.access(path, os.X_OK)]
    if programs and os.access(paths.BOOTED, os.W_OK):
        clear()
        for output in OUTPUTS:
            paths.make_folder(output)
        for program in programs:
            os.spawnve(os.P_WAIT, program, [program, *OUTPUTS], {"PATH": paths.SEARCH_PATH})
