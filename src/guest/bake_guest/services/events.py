"""Signals and ended children, turned into something that one loop can wait for."""

from __future__ import annotations

import contextlib
import os
import select
import signal


class Events:
    def __init__(self, *signals: int) -> None:
        self.signals: set[int] = set()
        self._wakeup, writer = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
        for number in (signal.SIGCHLD, *signals):
            signal.signal(number, lambda received, _: self.signals.add(received))
        signal.pthread_sigmask(signal.SIG_SETMASK, [])

    def wait(self, descriptors: list[int], seconds: float | None) -> list[int]:
        """Returns the descriptors that can be read."""
        ready = select.select([self._wakeup, *descriptors], [], [], seconds)[0]
        if self._wakeup in ready:
            os.read(self._wakeup, 4096)
        return ready


def reap() -> dict[int, int]:
    """Exit codes by pid; a negative one is a signal."""
    codes = {}
    with contextlib.suppress(ChildProcessError):
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            codes[ended[0]] = os.waitstatus_to_exitcode(ended[1])
    return codes
