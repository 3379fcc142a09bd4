"""The container's processes, from /proc."""

from __future__ import annotations

import os

from . import paths

MANAGER_NAME = "bake-service"


class Process:
    def __init__(self, pid: int, stat: str) -> None:
        head, _, tail = stat.rpartition(") ")
        fields = tail.split()
        self.pid = pid
        self.name = head.partition("(")[2]
        self.state = fields[0]
        self.parent = int(fields[1])
        self.threads = int(fields[17])
        # With the start time, since a pid is used again.
        self.identity = f"{pid}:{fields[19]}"
        self.cpu_ticks = int(fields[11]) + int(fields[12])


def find(pid: int) -> Process | None:
    """A zombie counts as gone, unless only its first thread has ended."""
    stat = paths.read(f"/proc/{pid}/stat")
    process = Process(pid, stat) if stat else None
    return process if process and (process.state not in "ZX" or process.threads > 1) else None


def living() -> list[Process]:
    found = (find(int(name)) for name in os.listdir("/proc") if name.isdigit())
    return [process for process in found if process]


def is_alive(identity: str) -> bool:
    process = find(int(identity.partition(":")[0]))
    return process is not None and process.identity == identity


def ancestors() -> list[Process]:
    """This process, then its parent, and so on."""
    chain = []
    process = find(os.getpid())
    while process:
        chain.append(process)
        process = find(process.parent)
    return chain


def descendants(ancestor: int = 0) -> list[Process]:
    """Without what belongs to another unit, which a process of this one may have started through systemctl."""
    children: dict[int, list[Process]] = {}
    for process in living():
        if process.name != MANAGER_NAME:
            children.setdefault(process.parent, []).append(process)
    found = children.pop(ancestor or os.getpid(), [])
    at = 0
    while at < len(found):
        found += children.pop(found[at].pid, [])
        at += 1
    return found


def mark_as_manager() -> None:
    with open("/proc/self/comm", "w", encoding="ascii") as file:
        file.write(MANAGER_NAME)


def send(pid: int, number: int) -> None:
    try:  # contextlib is slow to import.
        os.kill(pid, number)
    except ProcessLookupError:
        pass


def detach() -> bool:
    """Forks. Returns true in a process that shares no session, folder or descriptor with the caller."""
    child = os.fork()
    if child:
        os.waitpid(child, 0)
        return False
    os.setsid()
    if os.fork():
        os._exit(0)
    os.chdir("/")
    null = os.open(os.devnull, os.O_RDWR)
    for standard in (0, 1, 2):
        os.dup2(null, standard)
    os.closerange(3, max(map(int, os.listdir("/proc/self/fd"))) + 1)
    return True
