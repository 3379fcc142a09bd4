"""Runs Salt's daemons as children of one small process, which may be PID 1."""

from __future__ import annotations

import contextlib
import os
import signal
import sys
import time

import salt._logging
import salt.scripts

from salt_tools import syndicd

# A minion idles for five seconds before it exits. PID 1 need not wait that out: its end takes every process along.
GRACE_SECONDS = 3 if os.getpid() == 1 else 8
STOP = {signal.SIGTERM, signal.SIGINT}
AWAITED = {*STOP, signal.SIGCHLD}


def _start(command: list[str]) -> int:
    """Forks and does not exec, so that no daemon pays again for importing Salt."""
    sys.stdout.flush()
    if pid := os.fork():
        return pid
    signal.pthread_sigmask(signal.SIG_UNBLOCK, AWAITED)
    os.dup2(sys.stdout.fileno(), sys.stderr.fileno())
    salt._logging.in_mainprocess.__pid__ = os.getpid()
    if command[0] == "salt-syndic":
        syndicd.main(command[1:])
    else:
        sys.argv = command
        getattr(salt.scripts, command[0].replace("-", "_"))()
    sys.exit(0)


def _reap(daemons: dict[int, str]) -> dict[str, int]:
    """Collects every child that ended, orphans included, and returns the exit codes of the daemons among them."""
    ended = {}
    with contextlib.suppress(ChildProcessError):
        while (child := os.waitpid(-1, os.WNOHANG))[0]:
            if child[0] in daemons:
                ended[daemons.pop(child[0])] = os.waitstatus_to_exitcode(child[1])
    return ended


def _stop(daemons: dict[int, str]) -> None:
    for pid in daemons:
        os.kill(pid, signal.SIGTERM)
    deadline = time.monotonic() + GRACE_SECONDS
    while daemons and signal.sigtimedwait({signal.SIGCHLD}, max(0, deadline - time.monotonic())):
        _reap(daemons)
    for pid in daemons:
        os.kill(pid, signal.SIGKILL)


def run(commands: list[list[str]]) -> None:
    """Returns after a request to stop. If a daemon ends first, it stops the others and exits 1."""
    signal.pthread_sigmask(signal.SIG_BLOCK, AWAITED)
    daemons = {_start(command): command[0] for command in commands}
    ended: dict[str, int] = {}
    while not ended and signal.sigwait(AWAITED) not in STOP:
        ended = _reap(daemons)
    _stop(daemons)
    for name, code in ended.items():
        sys.exit(f"{name} ended with status {code}.")
