"""Records which of the image's watched files are read, by any process. Paths are bytes, kept as latin1 text."""

import ctypes
import os
import struct
import subprocess
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from bake_guest.hooks import reads
from bake_guest.hooks.wrap import Function, around

Read = tuple[str, str]
ALL_SIZES: Read = ("sized", "/")

IN_OPEN = 0x20
IN_ALL_EVENTS = 0xFFF
IN_DONT_FOLLOW = 0x2000000
IN_ONESHOT = 0x80000000
OVERFLOW = -1
EVENT = struct.Struct("iIII")

# What Salt runs for packages, accounts, services and grains. Any other program may ask for any file's size.
BLIND_TO_SIZES = frozenset(
    """
    apt-get apt-cache apt-mark dpkg dpkg-query apk dnf yum rpm useradd usermod groupadd groupmod gpasswd chage
    systemctl lsattr uname lsb_release which ldconfig
    """.split()
)
# What a package's script would ask for a size with.
SIZE_TOOLS = [f"{folder}/{name}" for folder in ("/bin", "/usr/bin") for name in ("stat", "du", "ls")]


class ImageWatch:
    """A file counts as opened on any event, and as sized when its folder, anything in it or a size tool is opened."""

    def __init__(self, paths: list[str]) -> None:
        self._libc = ctypes.CDLL(None)
        self._step_paths = paths
        self._inotify: int = -1
        self._waiting: dict[int, list[Read]] = {}
        self._seen: set[Read] = set()
        self.resume()
        if paths:
            _track_sizes(paths)

    def resume(self, paths: Iterable[str] | None = None) -> None:
        """Watches anew, as a change of root requires: `paths`, or the step's own."""
        for watch in self._waiting:
            self._libc.inotify_rm_watch(self._inotify, watch)
        self._waiting = defaultdict(list)
        self._seen = set()
        folders: dict[str, list[Read]] = defaultdict(list)
        for path in self._step_paths if paths is None else paths:
            self._watch(path, IN_ALL_EVENTS | IN_DONT_FOLLOW, [("opened", path)])
            folders[os.path.dirname(path)].append(("sized", path))
        for folder, sizes in folders.items():
            self._watch(folder, IN_OPEN, sizes)
        for tool in filter(os.path.exists, SIZE_TOOLS if folders else ()):
            self._watch(tool, IN_OPEN, [ALL_SIZES])

    def collect(self) -> list[Read]:
        """Adds to the step's journal, and returns, what has been read since `resume`."""
        for watch in self._fired():
            for fired in list(self._waiting) if watch == OVERFLOW else [watch]:
                self._seen.update(self._waiting.pop(fired, ()))
        for read in self._seen:
            reads.record(*read)
        return sorted(self._seen)

    def _watch(self, path: str, events: int, meaning: list[Read]) -> None:
        if self._inotify < 0:
            self._inotify = self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        watch = self._libc.inotify_add_watch(self._inotify, path.encode("latin1"), ctypes.c_uint32(events | IN_ONESHOT))
        # What cannot be watched counts as read.
        if watch < 0:
            self._seen.update(meaning)
        else:
            self._waiting[watch] += meaning

    def _fired(self) -> Iterable[int]:
        while self._inotify >= 0:
            try:
                data = os.read(self._inotify, 1 << 16)
            except BlockingIOError:
                return
            offset = 0
            while offset < len(data):
                watch, _, _, name_length = EVENT.unpack_from(data, offset)
                offset += EVENT.size + name_length
                yield watch


def _track_sizes(paths: list[str]) -> None:
    """The kernel reports no `stat`, so Salt's own are hooked, and a program that might make one counts as having."""
    by_inode = defaultdict(list)
    for path in paths:
        if os.path.lexists(name := path.encode("latin1")):
            by_inode[os.lstat(name).st_ino].append(path)

    def stat(original: Function, *args: Any, **kwargs: Any) -> Any:
        status = original(*args, **kwargs)
        for path in by_inode.get(status.st_ino, ()):
            reads.record("sized", path)
        return status

    around(os, "stat")(stat)
    around(os, "lstat")(stat)
    for abilities in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks):
        abilities.add(os.stat)

    @around(subprocess.Popen, "__init__")
    def spawn(original: Function, process: Any, args: Any, *rest: Any, **kwargs: Any) -> None:
        is_plain = isinstance(args, (list, tuple)) and not kwargs.get("shell") and not kwargs.get("executable")
        if not is_plain or os.path.basename(str(args[0])) not in BLIND_TO_SIZES:
            reads.record(*ALL_SIZES)
        original(process, args, *rest, **kwargs)

    @around(os, "system")
    def system(original: Function, command: Any) -> Any:
        reads.record(*ALL_SIZES)
        return original(command)
