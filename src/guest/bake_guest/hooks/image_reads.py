"""Records which of the image's watched files are read, by any process. Paths are bytes, kept as latin1 text."""

import ctypes
import os
import struct
from collections import defaultdict
from collections.abc import Iterable

from bake_guest.hooks import reads
from bake_guest.hooks.name_cache import NameCache

Read = tuple[str, str]

IN_ALL_EVENTS = 0xFFF
IN_DONT_FOLLOW = 0x2000000
IN_ONESHOT = 0x80000000
OVERFLOW = -1
EVENT = struct.Struct("iIII")


class ImageWatch:
    """A file that was looked up counts as sized, and as opened if inotify saw it or its folder in use."""

    def __init__(self, paths: list[str]) -> None:
        self._libc = ctypes.CDLL(None)
        self._step_paths = paths
        self._inotify: int = -1
        self._waiting: dict[int, list[str]] = {}
        self.resume()

    def resume(self, paths: Iterable[str] | None = None) -> None:
        """Watches anew, as a change of root requires: `paths`, or the step's own."""
        for watch in self._waiting:
            self._libc.inotify_rm_watch(self._inotify, watch)
        self._waiting = defaultdict(list)
        self._opened: set[str] = set()
        self._files = {path: path.encode("latin1") for path in (self._step_paths if paths is None else paths)}
        self._names = NameCache(self._files.values())
        for path, file in self._files.items():
            # A watch on the file itself is more exact, but would look it up.
            self._watch(os.path.dirname(file) if self._names.is_unused(file) else file, path)

    def collect(self) -> list[Read]:
        """Adds to the step's journal, and returns, what has been read since `resume`."""
        for watch in self._fired():
            for fired in list(self._waiting) if watch == OVERFLOW else [watch]:
                self._opened.update(self._waiting.pop(fired, ()))
        used = [path for path, file in self._files.items() if not self._names.is_unused(file)]
        seen = [("opened" if path in self._opened else "sized", path) for path in used]
        for read in seen:
            reads.record(*read)
        return seen

    def _watch(self, target: bytes, path: str) -> None:
        if self._inotify < 0:
            self._inotify = self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        events = ctypes.c_uint32(IN_ALL_EVENTS | IN_DONT_FOLLOW | IN_ONESHOT)
        watch = self._libc.inotify_add_watch(self._inotify, target, events)
        # What cannot be watched counts as opened.
        if watch < 0:
            self._opened.add(path)
        else:
            self._waiting[watch].append(path)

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
