"""bake-init: a container's first process. It starts the enabled units, then the main command if there is one."""

from __future__ import annotations

import contextlib
import os
import shutil
import signal
import sys
import traceback
from collections.abc import Callable

from . import capabilities, diversion, enablement, generators, jobs, paths, processes, strays
from .console import Console
from .errors import ServiceError
from .events import Events, reap

# The last is what `docker stop` sends to an image made for systemd.
STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGRTMIN + 3)
PASSED_SIGNALS = (signal.SIGHUP, signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2, signal.SIGWINCH)
MAIN_PATIENCE_SECONDS = 30


def _prepare() -> None:
    # A restarted container keeps its /run.
    shutil.rmtree(paths.STATE, ignore_errors=True)
    paths.make_folder(paths.STATE)
    paths.write(paths.BOOTING, "")
    paths.write(paths.INIT_PID, str(os.getpid()))
    os.mkfifo(paths.CONSOLE, 0o600)
    # Only Salt and package scripts need these, and neither is of use on a root that cannot be written.
    with contextlib.suppress(OSError):
        paths.make_folder(paths.BOOTED)
        diversion.divert(sys.executable)


def _boot() -> None:
    generators.run()
    for message in jobs.try_start([name for name in enablement.boot_units() if "@." not in name]).values():
        print(f"bake-init: {message.splitlines()[0]}", flush=True)


def _exec(command: list[str]) -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    if os.isatty(0):
        # In the foreground, so that the terminal's Ctrl-C goes to the command and not to the init.
        os.setpgid(0, 0)
        signal.signal(signal.SIGTTOU, signal.SIG_IGN)
        with contextlib.suppress(OSError):
            os.tcsetpgrp(0, os.getpid())
        signal.signal(signal.SIGTTOU, signal.SIG_DFL)
    try:
        os.execvp(command[0], command)
    except OSError as error:
        raise ServiceError(f"cannot run {command[0]}: {error.strerror}", 127) from None


class Init:
    """Anything slow runs in a child, so that this process never stops reaping and copying output."""

    def __init__(self) -> None:
        self._events = Events(*STOP_SIGNALS, *PASSED_SIGNALS, signal.SIGALRM)
        self._console = Console()

    def fork(self, job: Callable[[], None]) -> int:
        # Blocked across the fork, or the child would swallow an early signal with this process's handlers.
        signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
        pid = os.fork()
        if not pid:
            signal.set_wakeup_fd(-1)
            for number in STOP_SIGNALS:
                signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
        if pid:
            return pid
        status = 1
        try:
            job()
            status = 0
        except ServiceError as error:
            print(f"bake-init: {error}", file=sys.stderr, flush=True)
            status = error.status
        except Exception:
            traceback.print_exc()
        finally:
            os._exit(status)

    def wait(self, pid: int, until: tuple[int, ...] = (), pass_signals: bool = False) -> int | None:
        """The child's exit code, or None if one of the signals came first."""
        while self._events.signals.isdisjoint(until):
            self._events.wait(self._console.descriptors, None)
            codes = reap()
            self._console.copy()
            if pid in codes:
                return codes[pid]
            for number in self._events.signals.intersection(PASSED_SIGNALS):
                self._events.signals.discard(number)
                if pass_signals:
                    processes.send(pid, number)
        return None

    def run(self, pid: int, pass_signals: bool = False) -> int | None:
        """Waits for a child. Returns None, with the child ended, if the container was told to stop."""
        code = self.wait(pid, STOP_SIGNALS, pass_signals)
        if code is None:
            processes.send(pid, signal.SIGTERM)
            signal.alarm(MAIN_PATIENCE_SECONDS)
            self.wait(pid, (signal.SIGALRM,))
            signal.alarm(0)
        return code


def _shut_down(spared: set[str]) -> None:
    jobs.stop_all()
    strays.stop(spared)


def main() -> int:
    command = sys.argv[1:]
    spared = {process.identity for process in processes.living()}
    capabilities.adopt_orphans()
    try:
        _prepare()
    except OSError as error:
        print(f"bake-init: {error}. It needs to write to /run or /tmp: mount a tmpfs there.", file=sys.stderr)
        return 1
    init = Init()
    code = init.run(init.fork(_boot))
    paths.remove(paths.BOOTING)
    if code is not None:
        code = init.run(init.fork(lambda: _exec(command)), True) if command else init.wait(0, STOP_SIGNALS)
    init.wait(init.fork(lambda: _shut_down(spared)))
    return 0 if code is None else code if code >= 0 else 128 - code
