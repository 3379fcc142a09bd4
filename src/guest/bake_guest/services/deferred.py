"""Starts that package scripts ask for during a build.

A live daemon would make the install uncacheable, so they wait in a file under /run, which the command's snapshot holds.
"""

from __future__ import annotations

import os

from . import paths, processes

QUEUE = f"{paths.STATE}/queue.1"
PACKAGE_MANAGERS = ("apt", "apt-get", "aptitude", "dpkg")
SHELLS = ("sh", "bash", "dash", "ash", "zsh")


def applies() -> bool:
    if "DPKG_MAINTSCRIPT_PACKAGE" not in os.environ or not paths.building():
        return False
    # An install within a shell script is never cached, and the script's next line may need the daemon.
    chain = processes.ancestors()
    callers = [caller for process, caller in zip(chain, chain[1:]) if process.name in PACKAGE_MANAGERS]
    return not callers or not _is_script(callers[-1])


def _is_script(process: processes.Process) -> bool:
    words = paths.read(f"/proc/{process.pid}/cmdline").split("\0")
    is_one_command = words[1:2] == ["-c"] and set(words[2].strip()).isdisjoint(";&|`(\n")
    return process.name in SHELLS and not is_one_command


def queued() -> list[str]:
    return paths.read(QUEUE).split()


def _save(names: list[str]) -> None:
    if names:
        paths.write(QUEUE, "".join(f"{name}\n" for name in dict.fromkeys(names)))
    else:
        paths.remove(QUEUE)


def add(names: list[str]) -> None:
    _save([*queued(), *names])


def drop(names: list[str]) -> None:
    if set(names).intersection(queued()):
        _save([name for name in queued() if name not in names])
