"""Which units a job involves, and in what order."""

from __future__ import annotations

from . import sockets
from .errors import ServiceError
from .status import known
from .unit import Unit, existing


def _is_machines(unit: Unit) -> bool:
    """What the container's engine provides, or has no use for."""
    hardware = unit.kind in ("mount", "automount", "swap", "device", "slice", "scope")
    return (
        unit.of_machine or hardware or unit.name.startswith("systemd-") or (unit.kind == "target" and not unit.exists)
    )


def required_by(unit: Unit) -> list[str]:
    return [name for name in unit.names("Requires", "BindsTo", "Requisite") if not _is_machines(Unit(name))]


def pulled_in(names: list[str]) -> dict[str, Unit]:
    """The named units and all that they want or require. A missing one fails later, and only those that require it."""
    units = {unit.name: unit for unit in map(existing, names)}
    pending = list(units.values())
    while pending:
        unit = pending.pop(0)
        if unit.is_template:
            raise ServiceError(f"Unit {unit.name} is a template: name an instance of it.")
        others = [] if unit.of_machine else unit.names("Requires", "BindsTo", "Wants", "Sockets")
        for other in map(Unit, [*others, sockets.service_of(unit)] if unit.kind == "socket" else others):
            usable = other.exists and not other.masked and not other.is_template and not _is_machines(other)
            if usable and other.name not in units:
                units[other.name] = other
                pending.append(other)
    return units


def predecessors(units: dict[str, Unit]) -> dict[str, set[str]]:
    earlier = {name: set(unit.names("After")) for name, unit in units.items()}
    for name, unit in units.items():
        for later in [*unit.names("Before"), *([sockets.service_of(unit)] if unit.kind == "socket" else [])]:
            earlier.get(later, set()).add(name)
    for name, unit in units.items():
        # systemd would start these side by side. Waiting lets a failure of theirs keep this one from starting.
        needed = unit.names("Requires", "BindsTo", *(["Wants"] if unit.kind == "target" else []))
        earlier[name].update(other for other in needed if name not in earlier.get(other, ()))
    return {name: (before & units.keys()) - {name} for name, before in earlier.items()}


def stop_order(names: set[str]) -> list[str]:
    """The reverse of the order that the units ask for, and otherwise of the order in which they were started."""
    pending = [status.name for status in known() if status.is_up and status.name in names]
    earlier = predecessors({name: Unit(name) for name in pending})
    ordered = []
    while pending:
        name = next((name for name in pending if earlier[name].isdisjoint(pending)), pending[0])
        pending.remove(name)
        ordered.append(name)
    return ordered[::-1]


def with_dependents(names: list[str]) -> set[str]:
    """The units, and the running ones that cannot go on without them."""
    needs = {
        status.name: Unit(status.name).names("Requires", "BindsTo", "PartOf") for status in known() if status.is_up
    }
    found = set(names)
    while more := {name for name, needed in needs.items() if name not in found and found.intersection(needed)}:
        found |= more
    return found
