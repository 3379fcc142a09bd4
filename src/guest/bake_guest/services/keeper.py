"""The process that looks after one service for as long as any of it runs. SIGTERM stops it, SIGHUP reloads it.

There is no central daemon: with no service running, no process is alive, and a build can go on caching commands.
"""

from __future__ import annotations

import os
import signal
import time
from collections.abc import Callable

from . import paths, processes, syntax
from .errors import ServiceError
from .group import Group
from .journal import Journal
from .service import Service
from .status import Status
from .unit import Unit

FOREVER = float("inf")


def launch(unit: Unit, status: Status) -> None:
    """Gives the unit a keeper. One that is active already, with nothing left running, is taken up as it is."""
    resumed, status.sub = status.is_up, "launch"
    status.save()
    if processes.detach():
        try:
            Keeper(unit, status).run(resumed)
        except Exception as error:  # Nobody would see a traceback, and systemctl is waiting for the outcome.
            status.keeper, status.main, status.problem = "", 0, str(error)
            status.change("failed", "failed")
        finally:
            os._exit(0)
    deadline = time.monotonic() + 60
    while Status(unit.name).sub == "launch":
        if time.monotonic() > deadline:
            raise ServiceError(f"The supervisor of {unit.name} did not start.")
        time.sleep(0.005)


class Keeper:
    def __init__(self, unit: Unit, status: Status) -> None:
        processes.mark_as_manager()
        self.unit = unit
        self.status = status
        self.journal = Journal(unit.name)
        self.group = Group(self.journal)
        status.keeper = processes.ancestors()[0].identity

    def run(self, resumed: bool) -> None:
        starts: list[float] = []
        while True:
            starts.append(time.monotonic())
            service = Service(self.unit, self.group)
            if resumed:
                self._resume(service)
            else:
                self._start(service)
            was_running = self._supervise(service)
            if self._remains(service):
                self._leave("active", "exited")
                return
            self._stop(service)
            # In a build, a daemon that cannot start fails its state there and then.
            if not self._should_restart(service) or (paths.building() and not was_running):
                break
            if not self._pause_before_restart(starts):
                break
            resumed = False
        self.journal.say(f"failed: {self.status.problem}" if self.status.problem else "stopped")
        self._leave(*(("failed", "failed") if self.status.problem else ("inactive", "dead")))

    def _leave(self, active: str, sub: str) -> None:
        self.status.keeper, self.status.main, self.status.restarts = "", 0, 0
        self.status.change(active, sub)

    def _attempt(self, action: Callable[[], None]) -> None:
        try:
            action()
        except (ServiceError, OSError, ValueError) as error:
            self.status.problem = self.status.problem or str(error)

    def _start(self, service: Service) -> None:
        self.status.problem = ""
        self.status.change("activating", "start")
        self._attempt(service.start)
        if service.started:
            self.journal.say("started")

    def _resume(self, service: Service) -> None:
        service.started = True
        self.status.change("active", "exited")
        self.group.wait(self._is_asked, 60)

    def _is_asked(self) -> bool:
        return self.group.stop_asked or signal.SIGHUP in self.group.events.signals

    def _supervise(self, service: Service) -> bool:
        was_running = False
        while service.started and not self.group.stop_asked:
            if self._is_asked():
                self._reload(service)
            if not service.is_running():
                self.status.problem = service.failure() or ("" if was_running else self.status.problem)
                break
            was_running = True
            self.status.main = self.group.main
            self.status.change("active", "running")
            self.group.wait(
                lambda: self._is_asked() or not service.is_running() or self.group.main != self.status.main, FOREVER, 1
            )
        return was_running

    def _reload(self, service: Service) -> None:
        self.group.events.signals.discard(signal.SIGHUP)
        self.status.problem = ""
        self.status.change("reloading", "reload")
        service.unit = self.unit = Unit(self.unit.name) if Unit(self.unit.name).exists else self.unit
        if self.unit.type == "notify-reload" and self.group.main:
            processes.send(self.group.main, signal.SIGHUP)
        self._attempt(lambda: service.run_all("ExecReload"))
        self.status.reloads += 1

    def _remains(self, service: Service) -> bool:
        if not service.started or self.group.stop_asked or service.failure():
            return False
        if not syntax.is_true(self.unit.value("RemainAfterExit")) and not self._script_is_content(service):
            return False
        # Whatever its commands left behind is still the unit's, and is ended with it.
        while processes.descendants() and not self.group.stop_asked:
            self.status.main = 0
            self.status.change("active", "exited")
            self.group.wait(lambda: self._is_asked() or not processes.descendants(), FOREVER, 1)
            if self._is_asked() and not self.group.stop_asked:
                self._reload(service)
        return not self.group.stop_asked

    def _script_is_content(self, service: Service) -> bool:
        """An init script may have no daemon, or a dead one. Only its own `status` can tell which."""
        if self.unit.path or not self.unit.script:
            return False
        return service.ask_script("status") not in (1, 3) or "status)" not in paths.read(self.unit.script)

    def _stop(self, service: Service) -> None:
        self.status.change("deactivating", "stop")
        if self.group.stop_asked:
            self.status.problem = ""
        if service.started:
            self._attempt(lambda: service.run_all("ExecStop"))
        self._attempt(service.end_processes)
        self._attempt(lambda: service.run_all("ExecStopPost"))

    def _should_restart(self, service: Service) -> bool:
        code = self.group.exit_code(self.group.main) if self.group.main else None
        if self.group.stop_asked or not (service.started or self.status.problem):
            return False
        if code is not None and service.is_listed(code, "RestartPreventExitStatus"):
            return False
        failed = bool(self.status.problem)
        killed = failed and code is not None and code < 0
        return {
            "always": True,
            "on-success": not failed,
            "on-failure": failed,
            "on-abnormal": killed or "timed out" in self.status.problem,
            "on-abort": killed,
        }.get(self.unit.value("Restart"), False)

    def _pause_before_restart(self, starts: list[float]) -> bool:
        window = self.unit.value("StartLimitIntervalSec", self.unit.value("StartLimitInterval", "10"))
        starts[:] = [at for at in starts if time.monotonic() - at < syntax.parse_seconds(window)]
        if 0 < int(self.unit.value("StartLimitBurst", "5")) <= len(starts):
            self.status.problem = f"{self.status.problem or 'it ended'}, too often to start it again"
            return False
        self.journal.say(f"{self.status.problem or 'ended'}; starting it again")
        self.status.main, self.status.restarts = 0, self.status.restarts + 1
        self.status.change("activating", "auto-restart")
        if self.group.wait(lambda: self.group.stop_asked, syntax.parse_seconds(self.unit.value("RestartSec", "0.1"))):
            self.status.problem = ""
        return not self.group.stop_asked
