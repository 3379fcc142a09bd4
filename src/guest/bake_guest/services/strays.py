"""Stops the daemons that no unit owns, such as a PostgreSQL started with pg_ctl."""

from __future__ import annotations

import signal
import time

from . import processes

PATIENCE_SECONDS = 10
# SIGTERM makes PostgreSQL wait for its clients; SIGINT is its fast, clean stop. Its last checkpoint may take long.
DATABASES = ("postgres", "postmaster")
DATABASE_PATIENCE_SECONDS = 600


def stop(spared: set[str]) -> None:
    """Asks only the topmost processes, so that each daemon can end its workers in its own order."""
    spared = spared | {process.identity for process in processes.ancestors()}
    began = time.monotonic()
    asked: set[str] = set()
    while time.monotonic() - began < DATABASE_PATIENCE_SECONDS + PATIENCE_SECONDS:
        # A process with no parent in the container is its PID 1, or a command of the engine's.
        strays = {each.pid: each for each in processes.living() if each.identity not in spared and each.parent}
        if not strays:
            return
        waited = time.monotonic() - began
        for stray in strays.values():
            is_database = stray.name in DATABASES
            parent = strays.get(stray.parent)
            is_due = not parent or (parent.name not in DATABASES and (is_database or waited > PATIENCE_SECONDS / 2))
            if waited > (DATABASE_PATIENCE_SECONDS if is_database else PATIENCE_SECONDS):
                processes.send(stray.pid, signal.SIGKILL)
            elif is_due and stray.identity not in asked:
                asked.add(stray.identity)
                processes.send(stray.pid, signal.SIGINT if is_database else signal.SIGTERM)
                processes.send(stray.pid, signal.SIGCONT)
        time.sleep(0.02)
