"""One run of a service, from its first ExecStartPre to its last ExecStopPost."""

from __future__ import annotations

import os
import signal
import time
from collections.abc import Callable

from . import command, directories, paths, processes, sockets, syntax
from .errors import ServiceError
from .group import Group
from .unit import Unit

# A daemon that gives no sign of readiness counts as started once it has been idle for a moment, or busy for long.
IDLE_SECONDS = 0.25
BUSY_SECONDS = 3.0
CLEAN_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGTERM, signal.SIGPIPE)


def describe(code: int) -> str:
    return f"exited with status {code}" if code >= 0 else f"was killed by signal {-code}"


class Service:
    def __init__(self, unit: Unit, group: Group) -> None:
        self.unit = unit
        self.group = group
        self.started = False
        self._deadline = time.monotonic() + unit.timeout("Start")
        self._pid_file = os.path.join("/run", unit.value("PIDFile")) if unit.value("PIDFile") else ""
        group.main, group.ready = 0, False

    def start(self) -> None:
        """Leaves `started` false if an ExecCondition says that there is nothing to do."""
        directories.make_for(self.unit)
        if any(self._run("ExecCondition", each) for each in command.commands(self.unit, "ExecCondition")):
            return
        self.run_all("ExecStartPre")
        mains = command.commands(self.unit, "ExecStart")
        if self.unit.type == "oneshot":
            self.run_all("ExecStart")
        elif len(mains) != 1:
            raise ServiceError(f"it has {len(mains)} ExecStart commands, and only Type=oneshot may have other than one")
        elif self.unit.type == "forking":
            self.run_all("ExecStart")
            self._find_main()
        else:
            self.group.main = self._spawn("ExecStart", mains[0])
            self._await_main()
        self.run_all("ExecStartPost")
        self.started = True

    def is_running(self) -> bool:
        if not self.group.main:
            return self.unit.type == "forking" and bool(processes.descendants())
        # A daemon that replaces itself, as nginx does to upgrade, writes the new pid.
        return self.group.exit_code(self.group.main) is None or self._follow_pid_file()

    def failure(self) -> str:
        """How the main process ended, unless it ended well."""
        code = self.group.exit_code(self.group.main) if self.group.main else None
        excused = self.unit.type != "forking" and self.unit.value("ExecStart").startswith("-")
        if code is None or excused or self.is_listed(code, "SuccessExitStatus") or code == 0 or -code in CLEAN_SIGNALS:
            return ""
        return f"its main process {describe(code)}"

    def is_listed(self, code: int, key: str) -> bool:
        names = {str(code)} if code >= 0 else {each.name for each in signal.Signals if each == -code}
        return any(word in names or f"SIG{word}" in names for word in self.unit.words(key))

    def run_all(self, key: str) -> None:
        for each in command.commands(self.unit, key):
            code = self._run(key, each)
            if code and not each.may_fail and not (key == "ExecStart" and self.is_listed(code, "SuccessExitStatus")):
                raise ServiceError(f"{key}={each.program} {describe(code)}")

    def ask_script(self, action: str) -> int:
        return self._run("ExecStatus", command.Command([self.unit.script, action]))

    def end_processes(self) -> None:
        number = command.signal_number(self.unit.value("KillSignal", "TERM"))
        stopped = self.group.terminate(self.unit.value("KillMode"), number, self.unit.timeout("Stop"))
        if self._pid_file and self.group.main:
            paths.remove(self._pid_file)
        if not stopped:
            raise ServiceError("it did not stop in time, and was killed")

    def _spawn(self, key: str, each: command.Command) -> int:
        extra = {"MAINPID": str(self.group.main)} if self.group.main and self.is_running() else {}
        if self.unit.type.startswith("notify") or self.unit.value("NotifyAccess", "none") != "none":
            extra["NOTIFY_SOCKET"] = self.group.notify_address
        if self._pid_file:
            extra["PIDFILE"] = self._pid_file
        listening = sockets.open_for(self.unit) if key == "ExecStart" else []
        if listening:
            extra["LISTEN_FDNAMES"] = ":".join(name for name, _ in listening)
        descriptors = [opened.fileno() for _, opened in listening]
        pid = command.spawn(self.unit, key, each, extra, self.group.output, descriptors)
        for _, opened in listening:
            opened.close()
        return self.group.watch(pid)

    def _run(self, key: str, each: command.Command) -> int:
        pid = self._spawn(key, each)

        def ended() -> bool:
            return self.group.exit_code(pid) is not None

        try:
            if key.startswith(("ExecStart", "ExecCondition")):
                self._await(ended, f"{key}={each.program} to end")
            elif not self.group.wait(ended, self.unit.timeout("Start" if key == "ExecReload" else "Stop")):
                raise ServiceError(f"{key}={each.program} timed out")
        except ServiceError:
            processes.send(pid, signal.SIGTERM)
            raise
        return self.group.exit_code(pid) or 0

    def _await(self, done: Callable[[], bool], what: str) -> None:
        if not self.group.wait(lambda: done() or self.group.stop_asked, self._deadline - time.monotonic()):
            raise ServiceError(f"timed out waiting for {what}")
        if self.group.stop_asked:
            raise ServiceError("it was stopped while starting")

    def _follow_pid_file(self) -> bool:
        text = (paths.read(self._pid_file).split() or [""])[0] if self._pid_file else ""
        return text.isdecimal() and self.group.follow(int(text))

    def _find_main(self) -> None:
        if self._pid_file:
            self._await(lambda: self._follow_pid_file() or not processes.descendants(), self._pid_file)
            if not self.group.main:
                raise ServiceError(f"its daemon ended, or never started: {self._pid_file} names no process of it")
        self._settle()
        children = [process.pid for process in processes.descendants() if process.parent == os.getpid()]
        if not self.group.main and len(children) == 1 and syntax.is_true(self.unit.value("GuessMainPID", "yes")):
            self.group.follow(children[0])

    def _await_main(self) -> None:
        if not self.unit.type.startswith("notify"):
            self._settle()
            return
        self._await(lambda: self.group.ready or not self.is_running(), "it to report that it is ready")
        if not self.group.ready:
            raise ServiceError(self.failure() or "its main process ended before it was ready")

    def _settle(self) -> None:
        """systemd reports success before such a daemon has read its configuration. That would hide a failure."""
        began = idle_since = time.monotonic()
        seen: list[tuple[int, int]] = []
        while self.is_running() and not self.group.stop_asked:
            now, living = time.monotonic(), processes.descendants()
            work = [(process.pid, process.cpu_ticks) for process in living]
            if work != seen or any(process.state in "RD" for process in living):
                seen, idle_since = work, now
            if now - idle_since >= IDLE_SECONDS or now - began >= BUSY_SECONDS:
                return
            self.group.wait(lambda: False, IDLE_SECONDS / 5)
        if self.failure():
            raise ServiceError(self.failure())
