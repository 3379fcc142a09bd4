"""Each unit's state, in a file that its keeper writes and systemctl reads.

Once a unit's processes are gone its file holds no pid and no time, because a build's cache keys cover /run.
"""

from __future__ import annotations

from . import paths, processes

SUFFIX = ".v1"


class Status:
    def __init__(self, name: str) -> None:
        self.name = name
        self._path = f"{paths.STATE}/{name}{SUFFIX}"
        saved = dict(line.partition("=")[::2] for line in paths.read(self._path).split("\n"))
        self.active = saved.get("active", "inactive")
        self.sub = saved.get("sub", "dead")
        self.problem = saved.get("problem", "")
        self.keeper = saved.get("keeper", "")
        self.main = int(saved.get("main", 0))
        self.order = int(saved.get("order", 0))
        self.reloads = int(saved.get("reloads", 0))
        self.restarts = int(saved.get("restarts", 0))

    def save(self) -> None:
        fields = {key: str(value).replace("\n", " ") for key, value in vars(self).items() if key != "_path"}
        paths.write(self._path, "".join(f"{key}={value}\n" for key, value in fields.items()))

    def change(self, active: str, sub: str) -> None:
        self.active, self.sub = active, sub
        self.save()

    def forget(self) -> None:
        paths.remove(self._path)

    @property
    def is_up(self) -> bool:
        return self.active not in ("inactive", "failed")

    @property
    def keeper_pid(self) -> int:
        return int(self.keeper.partition(":")[0] or 0)


def status_of(name: str) -> Status:
    status = Status(name)
    if status.keeper and not processes.is_alive(status.keeper):
        # The keeper may have saved its last word and left between the two looks.
        lost, status = status.keeper, Status(name)
        if status.keeper == lost:
            status.active = status.sub = "failed"
            status.keeper, status.main, status.problem = "", 0, "its supervisor was killed"
    return status


def known() -> list[Status]:
    """In the order in which they were started."""
    names = (name.removesuffix(SUFFIX) for name in paths.listing(paths.STATE) if name.endswith(SUFFIX))
    return sorted(map(status_of, names), key=lambda status: status.order)


def last_output(name: str, lines: int) -> list[str]:
    """As valid text, whatever bytes the daemon wrote: printing the others fails in most locales."""
    text = paths.read(paths.log_file(name)).encode(errors="surrogateescape").decode(errors="replace")
    return text.splitlines()[-lines:] if lines > 0 else []
