"""What a build step calls: begin() before Salt loads, start_queued() between states, end() after the last."""

from __future__ import annotations

import contextlib
import os
import shutil
import subprocess
import sys

from . import deferred, directories, diversion, generators, paths, processes, strays
from .status import known
from .unit import Unit

_spared: set[str] = set()
_found: dict[str, tuple[str, os.stat_result]] = {}
_absent: list[str] = []


def begin() -> None:
    _spared.update(process.identity for process in processes.living())
    for path in (diversion.PROGRAM, *diversion.DPKG_LISTS):
        if os.path.isfile(path):
            _found[path] = (paths.read(path), os.lstat(path))
    ours = (paths.BOOTED, os.path.dirname(paths.BOOTED), diversion.DPKG_LISTS[0])
    _absent[:] = [path for path in ours if not os.path.lexists(path)]
    paths.make_folder(paths.BOOTED)
    paths.make_folder(paths.STATE)
    paths.write(paths.BUILD_MARK, "")
    diversion.divert(sys.executable)


def _systemctl(*arguments: str) -> subprocess.CompletedProcess[str]:
    """In a process of its own, because a keeper is a fork of its caller and should not be one of Salt."""
    return subprocess.run(
        [diversion.PROGRAM, *arguments],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        env={"PATH": paths.SEARCH_PATH},
        encoding="utf-8",
        errors="replace",
        check=False,
    )


def start_queued() -> list[str]:
    """A start that fails is a note, since package scripts pass over it too. A state that needs the service fails."""
    names = deferred.queued()
    deferred.drop(names)
    names = [unit.name for unit in map(Unit, names) if unit.exists and not unit.masked]
    result = _systemctl("restart", "--", *names) if names else None
    if result and result.returncode:
        return [f"a service that a package asked for did not start. {result.stderr.strip()}"]
    return []


def end() -> list[str]:
    """Returns the paths that are again exactly as begin() found them."""
    if running := [status.name for status in known() if status.is_up]:
        _systemctl("stop", "--", *running)
    strays.stop(_spared)
    directories.make_tmpfiles()
    generators.clear()
    diversion.undo()
    for folder in (paths.STATE, paths.BUILD_LOGS):
        shutil.rmtree(folder, ignore_errors=True)
    for path in _absent:
        if os.path.isdir(path):
            shutil.rmtree(path)
        elif not paths.read(path):
            paths.remove(path)
    return [path for path, (text, before) in _found.items() if _put_back(path, text, before)]


def _put_back(path: str, text: str, before: os.stat_result) -> bool:
    with contextlib.suppress(FileNotFoundError):
        now = os.lstat(path)
        if paths.read(path) == text and (now.st_mode, now.st_uid, now.st_gid) == (
            before.st_mode,
            before.st_uid,
            before.st_gid,
        ):
            os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns), follow_symlinks=False)
            return True
    return False
