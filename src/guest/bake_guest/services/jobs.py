"""Starts, stops and reloads units, with those that they depend on."""

from __future__ import annotations

import contextlib
import fcntl
import os
import signal
import time
from collections.abc import Iterator

from . import conditions, directories, generators, keeper, ordering, paths, processes, sockets, syntax
from .errors import ServiceError
from .group import POLL_SECONDS
from .status import Status, known, last_output, status_of
from .unit import Unit

PASSIVE_STATES = {"target": "active", "socket": "listening", "timer": "waiting", "path": "waiting"}


@contextlib.contextmanager
def _exclusively() -> Iterator[None]:
    """Two callers must not both give a unit a keeper, or both run the generators."""
    paths.make_folder(paths.STATE)
    folder = os.open(paths.STATE, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)


def _failure(action: str, name: str, problem: str) -> str:
    return "\n".join([f"Failed to {action} {name}: {problem}.", *(f"  {line}" for line in last_output(name, 15))])


def _begin(unit: Unit) -> int:
    """Returns how often the unit has been restarted so far."""
    if status_of(unit.name).sub in ("stop", "auto-restart"):
        _stop_one(unit.name)
    if (status := status_of(unit.name)).is_up or unit.of_machine:
        return status.restarts
    if conditions.unmet(unit, "Condition"):
        status.forget()
        return 0
    if assertion := conditions.unmet(unit, "Assert"):
        raise ServiceError(f"{assertion} does not hold")
    if unit.kind not in ("service", *PASSIVE_STATES):
        raise ServiceError(f"bake does not run {unit.kind} units")
    if unit.kind == "socket" and syntax.is_true(unit.value("Accept")):
        raise ServiceError("bake does not run sockets with Accept=yes")
    for rival in unit.names("Conflicts"):
        _stop_one(rival)
    with _exclusively():
        status = status_of(unit.name)
        if not status.is_up:
            status.order = max((each.order for each in known()), default=0) + 1
            if unit.kind == "service":
                keeper.launch(unit, status)
            else:
                status.change("active", PASSIVE_STATES[unit.kind])
    return 0


def _check_requirements(unit: Unit, units: dict[str, Unit], failed: dict[str, str]) -> None:
    for needed in ordering.required_by(unit):
        if needed in failed:
            raise ServiceError(f"it requires {needed}. {failed[needed]}")
        if needed not in units and not status_of(needed).is_up:
            raise ServiceError(f"it requires {needed}, which is missing, masked or stopped")


def try_start(names: list[str]) -> dict[str, str]:
    """Starts side by side whatever is not ordered. Returns a message for each of the named units that failed."""
    with _exclusively():
        generators.run()
        directories.make_tmpfiles()
        units = ordering.pulled_in(names)
        earlier = ordering.predecessors(units)
    waiting = list(units)
    # With how often each had been restarted before. One more restart means that this start failed.
    starting: dict[str, int] = {}
    failed: dict[str, str] = {}
    while waiting or starting:
        free = [name for name in waiting if earlier[name].isdisjoint([*waiting, *starting])]
        # With nothing free and nothing starting, the order has a cycle.
        for name in free if free or starting else waiting[:1]:
            waiting.remove(name)
            try:
                _check_requirements(units[name], units, failed)
                starting[name] = _begin(units[name])
            except ServiceError as error:
                failed[name] = f"Failed to start {name}: {str(error).rstrip('.')}."
        for status in list(map(status_of, starting)):
            if status.active == "failed" or (status.restarts > starting[status.name] and status.active != "active"):
                failed[status.name] = _failure("start", status.name, status.problem or "it keeps ending")
            if status.name in failed or status.sub not in ("launch", "start", "stop"):
                del starting[status.name]
        if starting:
            time.sleep(POLL_SECONDS)
    _blame_fronts(units, failed)
    return {name: failed[name] for name in (Unit(name).name for name in names) if name in failed}


def _blame_fronts(units: dict[str, Unit], failed: dict[str, str]) -> None:
    """A unit that only fronts for others, as postgresql.service or a socket does, is not up when they are not."""
    for name, unit in units.items():
        if name not in failed and not status_of(name).keeper:
            parts = [other for other in failed if name in units[other].names("PartOf")]
            if unit.kind == "socket" and sockets.service_of(unit) in failed:
                parts = [sockets.service_of(unit)]
            if parts and not unit.of_machine:
                failed[name] = failed[parts[0]]
                status = status_of(name)
                status.problem = f"{parts[0]} failed"
                status.change("failed", "failed")


def start(names: list[str]) -> None:
    if failed := try_start(names):
        raise ServiceError("\n".join(failed.values()))


def _signal_keeper(name: str, number: int) -> Status:
    with _exclusively():
        if not status_of(name).keeper:
            keeper.launch(Unit(name), status_of(name))
        status = status_of(name)
        if status.keeper:
            processes.send(status.keeper_pid, number)
    return status


def _stop_one(name: str) -> None:
    status = status_of(name)
    if not status.is_up:
        return
    if status.keeper or Unit(name).values("ExecStop") or Unit(name).values("ExecStopPost"):
        status = _signal_keeper(name, signal.SIGTERM)
        while status.keeper and processes.is_alive(status.keeper):
            time.sleep(POLL_SECONDS)
    else:
        status.forget()


def stop(names: list[str]) -> list[str]:
    """Returns the units that were running."""
    stopped = ordering.stop_order(ordering.with_dependents(names))
    for name in stopped:
        _stop_one(name)
    return stopped


def stop_all() -> None:
    stop([status.name for status in known()])


def restart(names: list[str]) -> None:
    ordering.pulled_in(names)
    others = [name for name in stop(names)[::-1] if name not in names and Unit(name).exists and not Unit(name).masked]
    start([*names, *others])


def reload(unit: Unit) -> None:
    if status_of(unit.name).active not in ("active", "reloading"):
        raise ServiceError(f"{unit.name} is not active, cannot reload.")
    if not unit.can_reload:
        raise ServiceError(f"Failed to reload {unit.name}: it has no ExecReload.", 3)
    followers = [
        each for each in (Unit(status.name) for status in known() if status.active == "active") if each.can_reload
    ]
    told = unit.names("PropagatesReloadTo")
    _reload_one(unit.name)
    for other in followers:
        if other.name in told or unit.name in other.names("ReloadPropagatedFrom"):
            _reload_one(other.name)


def _reload_one(name: str) -> None:
    done = status_of(name).reloads
    _signal_keeper(name, signal.SIGHUP)
    while (status := status_of(name)).keeper and status.reloads == done:
        time.sleep(POLL_SECONDS)
    if status.problem:
        raise ServiceError(_failure("reload", name, status.problem))
