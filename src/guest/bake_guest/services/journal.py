"""A unit's output: the latest in a file, for status and errors, and all of it on the init's standard output."""

from __future__ import annotations

import contextlib
import os

from . import paths

KEPT_BYTES = 256 * 1024
# With the unit's name before it, a piece stays within the size that a pipe writes unbroken.
PIECE_BYTES = 3800


class Journal:
    def __init__(self, name: str) -> None:
        self._prefix = os.fsencode(f"{name}: ")
        self._partial = b""
        paths.make_folder(os.path.dirname(paths.log_file(name)))
        self._file = os.open(paths.log_file(name), os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND, 0o600)
        self._console: int | None = None
        with contextlib.suppress(OSError):
            self._console = os.open(paths.CONSOLE, os.O_WRONLY | os.O_NONBLOCK)
            os.set_blocking(self._console, True)

    def write(self, data: bytes) -> None:
        *lines, self._partial = (self._partial + data).split(b"\n")
        if len(self._partial) > PIECE_BYTES:
            lines, self._partial = [*lines, self._partial], b""
        # A full disk or a closed console must not take the service down.
        with contextlib.suppress(OSError):
            self._keep(data)
        with contextlib.suppress(OSError):
            for line in lines:
                self._show(line)

    def say(self, message: str) -> None:
        with contextlib.suppress(OSError):
            if self._partial:
                self.write(b"\n")
            self._show(os.fsencode(message))

    def _show(self, line: bytes) -> None:
        if self._console is not None:
            for start in range(0, len(line), PIECE_BYTES):
                os.write(self._console, self._prefix + line[start : start + PIECE_BYTES] + b"\n")

    def _keep(self, data: bytes) -> None:
        size = os.fstat(self._file).st_size
        if size > KEPT_BYTES:
            data = os.pread(self._file, KEPT_BYTES // 4, size - KEPT_BYTES // 4) + data
            os.ftruncate(self._file, 0)
        os.write(self._file, data)
