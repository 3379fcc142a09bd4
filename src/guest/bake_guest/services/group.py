"""The processes of one service, seen from their keeper: their output, their notifications and their ends."""

from __future__ import annotations

import os
import signal
import socket
import time
from collections.abc import Callable

from . import capabilities, processes
from .events import Events, reap
from .journal import Journal

POLL_SECONDS = 0.02


class Group:
    def __init__(self, journal: Journal) -> None:
        capabilities.adopt_orphans()
        self.events = Events(signal.SIGTERM, signal.SIGHUP)
        self.main = 0
        self.ready = False
        self._journal = journal
        self._codes: dict[int, int | None] = {}
        self._output, self.output = os.pipe()
        self._notices = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._notices.bind("")
        self.notify_address = "@" + self._notices.getsockname()[1:].decode()

    @property
    def stop_asked(self) -> bool:
        return signal.SIGTERM in self.events.signals

    def watch(self, pid: int) -> int:
        self._codes = {kept: code for kept, code in self._codes.items() if kept == self.main}
        self._codes[pid] = None
        return pid

    def follow(self, pid: int) -> bool:
        """Takes a pid that the service names as its main process, provided that it is one of the service's own."""
        is_ours = any(process.pid == pid for process in processes.descendants())
        if is_ours:
            self.main = pid
            self._codes.setdefault(pid, None)
        return is_ours

    def exit_code(self, pid: int) -> int | None:
        if self._codes.get(pid) is None and not os.path.exists(f"/proc/{pid}"):
            # Another of the service's processes reaped it, and the code is not to be had.
            return 0
        return self._codes.get(pid)

    def wait(self, done: Callable[[], bool], seconds: float, poll: float = POLL_SECONDS) -> bool:
        deadline = time.monotonic() + seconds
        self._pump(0)
        while not done():
            if time.monotonic() >= deadline:
                return False
            self._pump(max(0, min(poll, deadline - time.monotonic())))
        self._pump(0)
        return True

    def _pump(self, seconds: float) -> None:
        ready = self.events.wait([self._output, self._notices.fileno()], seconds)
        if self._output in ready:
            self._journal.write(os.read(self._output, 65536))
        if self._notices.fileno() in ready:
            for line in self._notices.recv(4096).split(b"\n"):
                self.ready = self.ready or line == b"READY=1"
                if line.startswith(b"MAINPID=") and line[8:].isdigit():
                    self.follow(int(line[8:]))
        self._codes.update({pid: code for pid, code in reap().items() if pid in self._codes})

    def terminate(self, mode: str, number: int, seconds: float) -> bool:
        """Ends the processes as KillMode says. False if some had to be killed because they would not stop."""

        def main() -> list[int]:
            return [self.main] if self.main and self.exit_code(self.main) is None else []

        def everyone() -> list[int]:
            return [process.pid for process in processes.descendants()]

        if mode == "none":
            return True
        asked = main if mode in ("process", "mixed") else everyone
        for pid in asked():
            processes.send(pid, number)
            processes.send(pid, signal.SIGCONT)
        stopped = self.wait(lambda: not asked(), seconds)
        doomed = main if mode == "process" else everyone
        for pid in doomed():
            processes.send(pid, signal.SIGKILL)
        self.wait(lambda: not doomed(), 5)
        return stopped
