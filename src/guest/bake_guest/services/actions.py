"""The verbs that change something."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable

from . import deferred, directories, enablement, generators, paths, processes
from .arguments import Arguments
from .errors import ServiceError
from .status import known, status_of
from .unit import ADMIN, Unit, existing

STARTING = ("start", "restart", "reload-or-restart")
ONLY_IF_RUNNING = ("try-restart", "condrestart", "try-reload-or-restart", "reload-or-try-restart", "force-reload")


def _prepare(names: list[str]) -> None:
    """A build may never start these, and their daemons still need their folders when the image runs with no init."""
    for name in names if paths.building() else []:
        with contextlib.suppress(ServiceError):
            directories.make_for(Unit(name), ("Runtime",))


def _run_job(verb: str, names: list[str]) -> None:
    from . import jobs

    # As a manager, this process outlives the stop of a unit that it was called from.
    processes.mark_as_manager()
    if verb == "stop":
        jobs.stop(names)
    elif verb == "start":
        jobs.start(names)
    else:
        reloadable = [name for name in names if Unit(name).can_reload and status_of(name).active == "active"]
        reloaded = names if verb == "reload" else reloadable if "reload" in verb else []
        for name in reloaded:
            jobs.reload(Unit(name))
        if restarted := [name for name in names if name not in reloaded]:
            jobs.restart(restarted)


def _job(verb: str, arguments: Arguments) -> None:
    names = [Unit(name).name for name in arguments.names]
    if verb in STARTING and not all(Unit(name).exists for name in names):
        generators.run()
    for name in names:
        if verb in STARTING or not (Unit(name).exists or status_of(name).is_up):
            existing(name)
    if verb == "stop":
        deferred.drop(names)
    if verb in ONLY_IF_RUNNING:
        names = [name for name in names if status_of(name).is_up]
    elif verb != "stop" and deferred.applies():
        postponed = [name for name in names if not status_of(name).keeper]
        if verb in STARTING:
            deferred.add(postponed)
            _prepare(postponed)
        names = [name for name in names if name not in postponed]
    if not names:
        return
    # A build waits all the same: the next state counts on the outcome.
    if not arguments.has("no-block") or (paths.building() and not _is_called_by_a_unit()):
        _run_job(verb, names)
    elif processes.detach():
        try:
            _run_job(verb, names)
        finally:
            os._exit(0)


def _is_called_by_a_unit() -> bool:
    return any(process.name == processes.MANAGER_NAME for process in processes.ancestors())


def _change_links(arguments: Arguments) -> None:
    verb, folder = arguments.verb, paths.BOOTED if arguments.has("runtime") else ADMIN
    for name in arguments.names:
        if verb in ("disable", "reenable"):
            enablement.disable(name)
        if verb in ("enable", "reenable"):
            enablement.enable(name)
        elif verb == "preset":
            enablement.preset(name, arguments.value("preset-mode", "full"))
        elif verb == "mask":
            enablement.mask(name, folder)
        elif verb == "unmask":
            enablement.unmask(name, folder)
    if verb in ("enable", "reenable", "preset"):
        _prepare([name for name in arguments.names if not Unit(name).is_template])
    if arguments.has("now") and verb in ("enable", "disable", "mask"):
        _job("start" if verb == "enable" else "stop", arguments)


def _kill(arguments: Arguments) -> None:
    from .command import signal_number

    number = signal_number(arguments.value("signal", "TERM"))
    only_main = arguments.value("kill-whom", arguments.value("kill-who", "all")) == "main"
    for status in (status_of(existing(name).name) for name in arguments.names):
        for process in processes.descendants(status.keeper_pid) if status.keeper else []:
            if process.pid == status.main or not only_main:
                processes.send(process.pid, number)


def _reset_failed(arguments: Arguments) -> None:
    for status in known():
        if status.active == "failed" and (not arguments.names or arguments.matches(status.name)):
            status.forget()


def _reload_manager(_: Arguments) -> None:
    """Unit files are read afresh at every call, and generators also run before every start."""
    if not deferred.applies():
        generators.run()


VERBS: dict[str, Callable[[Arguments], None]] = {
    **dict.fromkeys((*STARTING, *ONLY_IF_RUNNING, "stop", "reload"), lambda given: _job(given.verb, given)),
    **dict.fromkeys(("enable", "disable", "reenable", "preset", "mask", "unmask"), _change_links),
    **dict.fromkeys(("daemon-reload", "daemon-reexec"), _reload_manager),
    "kill": _kill,
    "reset-failed": _reset_failed,
}
