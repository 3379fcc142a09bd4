"""The guest's half of the command cache: says when a command may be cached, and obeys the host."""

import base64
import os
from dataclasses import dataclass
from typing import Any, Optional

from bake_guest import paths
from bake_guest.channel import Channel
from bake_guest.hooks.image_reads import ImageWatch
from bake_guest.job import Job
from bake_guest.packages import apt, apt_refresh, managers

OUTSIDE_THE_ROOT = (paths.BAKE, "/dev/shm")
# apt-get update exits 0 when it cannot reach a mirror.
PARTIAL_REFRESH = b"Failed to fetch"


@dataclass(frozen=True)
class Attempt:
    command: managers.PackageCommand
    cacheable: bool
    recorded: Optional[tuple[Optional[bytes], Optional[bytes]]] = None


class CommandCache:
    def __init__(self, channel: Channel, job: Job, watch: ImageWatch) -> None:
        self.used = False
        self.upgraded = False
        self._channel = channel
        self._watch = watch
        self._online = job["online"]
        self._lent = {*job["lent"], "LOCALDOMAIN"}
        self._own_processes = _live_processes()
        self._explained = False
        apt.configure()

    def begin(self, args: Any, options: dict[str, Any]) -> Optional[Attempt]:
        command = managers.recognise(args, bool(options.get("shell")))
        if not command or options.get("bg") or not self._channel.usable:
            return None
        self.used = True
        self.upgraded |= command.upgrades
        apt.configure()
        environment = dict(options.get("env") or os.environ)
        inputs = self._inputs(command, options, environment)
        cacheable = self._alone() and not any(folder in repr(inputs) for folder in OUTSIDE_THE_ROOT)
        if cacheable:
            title = f"{command.manager} {command.verb}"
            expires = command.refreshes or command.upgrades
            basis = apt_refresh.basis(command)
            self._watch.collect()
            answer = self._channel.ask("command", title=title, inputs=inputs, expires=expires, basis=basis)
            self._watch.resume(answer.get("watch"))
            if "output" in answer:
                stdout, stderr = (None if text is None else base64.b64decode(text) for text in answer["output"])
                return Attempt(command, False, (stdout, stderr))
            cacheable = answer["record"]
        if self._online:
            apt.lend_downloads(command, environment)
        return Attempt(command, cacheable)

    def finish(self, attempt: Attempt, *output: Optional[bytes]) -> None:
        """Called only when the command succeeded."""
        if attempt.command.refreshes and any(PARTIAL_REFRESH in (text or b"") for text in output):
            return
        apt.keep_downloads(attempt.command)
        if attempt.cacheable and self._alone():
            encoded = [None if text is None else base64.b64encode(text).decode() for text in output]
            self._channel.ask("command-done", output=encoded, reads=self._watch.collect())
            self._watch.resume()

    def _inputs(self, command: managers.PackageCommand, options: dict[str, Any], env: dict[str, str]) -> list[Any]:
        variables = {name: value for name, value in env.items() if name not in self._lent}
        variables["PATH"] = env.get("PATH", "").replace(f"{paths.GUEST}/bin", "")
        # Salt changes user, group and umask through a partial function.
        identity = getattr(options.get("preexec_fn"), "args", None)
        streams = [options.get(name) for name in ("stdin", "stdout", "stderr", "with_communicate")]
        return [
            command.words,
            bool(options.get("shell")),
            options.get("cwd"),
            identity,
            streams,
            sorted(variables.items()),
        ]

    def _alone(self) -> bool:
        others = _live_processes() - self._own_processes
        if others and not self._explained:
            self._explained = True
            self._channel.note(
                "a package command was not cached, because a service is running; "
                "give each formula a step of its own to cache it"
            )
        return not others


def _live_processes() -> set[str]:
    alive = set()
    for pid in filter(str.isdigit, os.listdir("/proc")):
        try:
            with open(f"/proc/{pid}/stat", "rb") as status:
                if status.read().rpartition(b")")[2].split()[0] != b"Z":
                    alive.add(pid)
        except (OSError, IndexError):
            pass  # It has just exited.
    return alive
