"""Hooks the commands that Salt runs: a package manager's may be cached, and none waits on a daemon's open pipe."""

import os
import select
import subprocess
import threading
import time
from types import SimpleNamespace
from typing import Any, Optional

from salt.utils.timed_subprocess import TimedProc

from bake_guest.hooks.wrap import Function, around
from bake_guest.packages import apt
from bake_guest.packages.cache import CommandCache

# How long output may trickle in after a command has exited, before the writer is taken for a daemon.
GRACE_SECONDS = 2.0


def install(cache: CommandCache) -> None:
    @around(TimedProc, "__init__")
    def start(original: Function, command: Any, args: Any, **options: Any) -> None:
        command.attempt = cache.begin(args, options)
        if command.attempt and command.attempt.recorded:
            command.stdout, command.stderr = command.attempt.recorded
            command.process = SimpleNamespace(returncode=0, pid=os.getpid())
            return
        original(command, apt.with_options(command.attempt.command, args) if command.attempt else args, **options)
        command.process.communicate = lambda input=None: _communicate(command.process, input)

    @around(TimedProc, "run")
    def run(original: Function, command: Any) -> Any:
        if command.attempt and command.attempt.recorded:
            return 0
        status = original(command)
        if command.attempt and status == 0:
            cache.finish(command.attempt, command.stdout, command.stderr)
        return status


def _communicate(process: "subprocess.Popen[bytes]", data: Optional[bytes]) -> tuple[Optional[bytes], Optional[bytes]]:
    if process.stdin:
        threading.Thread(target=_feed, args=(process.stdin, data or b""), daemon=True).start()
    output = {pipe: bytearray() for pipe in (process.stdout, process.stderr) if pipe}
    reading = list(output)
    deadline = float("inf")
    while reading and time.monotonic() < deadline:
        for pipe in select.select(reading, [], [], 0.25)[0]:
            chunk = os.read(pipe.fileno(), 1 << 16)
            output[pipe] += chunk
            if not chunk:
                reading.remove(pipe)
                pipe.close()
        if process.poll() is not None:
            deadline = min(deadline, time.monotonic() + GRACE_SECONDS)
    for pipe in reading:
        threading.Thread(target=_drain, args=(pipe,), daemon=True).start()
    process.wait()
    stdout, stderr = (bytes(output[pipe]) if pipe else None for pipe in (process.stdout, process.stderr))
    return stdout, stderr


def _feed(pipe: Any, data: bytes) -> None:
    try:
        with pipe:
            pipe.write(data)
    except BrokenPipeError:
        pass  # The command did not want its input.


def _drain(pipe: Any) -> None:
    """Keeps a daemon from blocking, or dying, when it writes."""
    while os.read(pipe.fileno(), 1 << 16):
        pass
