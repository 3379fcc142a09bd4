"""The init's standard output: what units print, and what daemons send to syslog when the image has none."""

from __future__ import annotations

import contextlib
import os
import re
import socket
import sys

from . import paths

SYSLOG = "/dev/log"
SYSLOG_HEADER = re.compile(rb"^<\d+>(\w{3} [ \d]\d \d\d:\d\d:\d\d )?")


class Console:
    def __init__(self) -> None:
        # Open for writing too, so that it does not read as ended while no unit runs.
        self._units = os.open(paths.CONSOLE, os.O_RDWR | os.O_NONBLOCK)
        self._syslog = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
        self.descriptors = [self._units, self._syslog.fileno()]
        # This fails if the host's socket is mounted there. A syslog daemon that starts later replaces ours.
        with contextlib.suppress(OSError):
            self._syslog.bind(SYSLOG)
            os.chmod(SYSLOG, 0o666)

    def copy(self) -> None:
        with contextlib.suppress(OSError):
            self._print(os.read(self._units, 65536))
        with contextlib.suppress(OSError):
            self._print(SYSLOG_HEADER.sub(b"", self._syslog.recv(65536)).rstrip(b"\0\n") + b"\n")

    def _print(self, data: bytes) -> None:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
