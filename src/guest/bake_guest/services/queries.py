"""The verbs that only look. Each returns systemctl's exit status."""

from __future__ import annotations

import os

from . import enablement, paths
from .arguments import Arguments
from .errors import ServiceError
from .status import Status, known, last_output, status_of
from .unit import Unit, installed_names

NOT_RUNNING, NO_SUCH_UNIT = 3, 4


def _status(unit: Unit) -> Status:
    status = status_of(unit.name)
    if unit.of_machine:
        status.active = status.sub = "active"
    return status


def _load_state(unit: Unit) -> str:
    return "masked" if unit.masked else "loaded" if unit.exists else "not-found"


def _say(arguments: Arguments, words: list[str]) -> None:
    if not arguments.has("quiet"):
        print(*words, sep="\n")


def is_active(arguments: Arguments) -> int:
    states = [_status(Unit(name)).active for name in arguments.names]
    _say(arguments, states)
    return 0 if "active" in states or "reloading" in states else NOT_RUNNING


def is_failed(arguments: Arguments) -> int:
    states = [_status(Unit(name)).active for name in arguments.names]
    _say(arguments, states)
    return 0 if "failed" in states else 1


def is_enabled(arguments: Arguments) -> int:
    states = [enablement.file_state(name) for name in arguments.names]
    _say(arguments, states)
    return 0 if {"enabled", "static", "alias", "indirect"}.intersection(states) else 1


def is_system_running(arguments: Arguments) -> int:
    # Also the answer before the init has begun, when nothing has failed only because nothing has started.
    if not paths.building() and not os.path.exists(paths.INIT_PID):
        _say(arguments, ["offline"])
        return 1
    if arguments.has("wait"):
        import time

        while os.path.exists(paths.BOOTING):
            time.sleep(0.05)
    degraded = not paths.building() and any(status.active == "failed" for status in known())
    state = "starting" if os.path.exists(paths.BOOTING) else "degraded" if degraded else "running"
    _say(arguments, [state])
    return 0 if state == "running" else 1


def status(arguments: Arguments) -> int:
    if not arguments.names:
        return list_units(arguments)
    worst = 0
    for unit in map(Unit, arguments.names):
        state = _status(unit)
        if not unit.exists and not state.is_up:
            raise ServiceError(f"Unit {unit.name} could not be found.", NO_SUCH_UNIT)
        print(f"* {unit.name} - {unit.value('Description', unit.name)}")
        print(f"     Loaded: {_load_state(unit)} ({unit.path or unit.script}; {enablement.file_state(unit.name)})")
        print(f"     Active: {state.active} ({state.sub}){state.problem and ': '}{state.problem}")
        if state.main:
            print(f"   Main PID: {state.main}")
        if os.access(paths.log_file(unit.name), os.R_OK):
            print("", *last_output(unit.name, int(arguments.value("lines", "10"))), sep="\n")
        worst = max(worst, 0 if state.active in ("active", "reloading") else NOT_RUNNING)
    return worst


def _properties(unit: Unit) -> dict[str, str]:
    state = _status(unit)
    properties = {key: " ".join(unit.values(key)) for key in unit.settings}
    for key in [key for key in properties if key.startswith("Exec") and properties[key]]:
        line = unit.value(key).lstrip("-@+!:")
        properties[key] = f"{{ path={line.partition(' ')[0]} ; argv[]={line.replace(' ; ', ' ')} }}"
    properties.update(Id=unit.name, Names=unit.name, LoadState=_load_state(unit), FragmentPath=unit.path)
    properties.update(ActiveState=state.active, SubState=state.sub, MainPID=str(state.main), Type=unit.type)
    properties.update(Result="exit-code" if state.active == "failed" else "success", NRestarts=str(state.restarts))
    properties.update(UnitFileState=enablement.file_state(unit.name) if unit.exists else "", NeedDaemonReload="no")
    properties.update(CanReload="yes" if unit.can_reload else "no", CanStart="yes" if unit.exists else "no")
    return properties


def show(arguments: Arguments) -> int:
    bare = arguments.has("value") or arguments.has("P")
    for properties in [_properties(Unit(name)) for name in arguments.names] or [{"Version": "252"}]:
        for key in arguments.values("property") + arguments.values("P") or properties:
            print(properties.get(key, "") if bare else f"{key}={properties.get(key, '')}")
    return 0


def cat(arguments: Arguments) -> int:
    for unit in map(Unit, arguments.names):
        if not unit.path and not unit.script:
            raise ServiceError(f"No files found for {unit.name}.")
        for path in [unit.path or unit.script, *unit.drop_ins()]:
            print(f"# {path}\n{paths.read(path)}")
    return 0


def _print_rows(arguments: Arguments, heading: str, rows: list[list[str]]) -> int:
    """Each row has a unit's name, its states, and last a remark."""
    states = set(arguments.values("state") + (["failed"] if arguments.has("failed") else []))
    if not arguments.has("no-legend") and not arguments.has("quiet"):
        print(heading)
    for name, *columns in rows:
        is_kind = not arguments.has("type") or name.rpartition(".")[2] in arguments.values("type")
        if is_kind and (not arguments.names or arguments.matches(name)) and (not states or states & {*columns[:-1]}):
            print(name, *columns)
    return 0


def list_units(arguments: Arguments) -> int:
    names = {state.name for state in known() if state.active != "inactive"}
    units = map(Unit, sorted(names.union(installed_names() if arguments.has("all") else [])))
    pairs = ((unit, _status(unit)) for unit in units if not unit.is_template)
    rows = [[unit.name, _load_state(unit), state.active, state.sub, unit.value("Description")] for unit, state in pairs]
    return _print_rows(arguments, "UNIT LOAD ACTIVE SUB DESCRIPTION", rows)


def list_unit_files(arguments: Arguments) -> int:
    rows = [[name, enablement.file_state(name), "-"] for name in installed_names()]
    return _print_rows(arguments, "UNIT FILE STATE PRESET", rows)


VERBS = {
    "is-active": is_active,
    "is-failed": is_failed,
    "is-enabled": is_enabled,
    "is-system-running": is_system_running,
    "status": status,
    "show": show,
    "cat": cat,
    "list-units": list_units,
    "list-unit-files": list_unit_files,
}
