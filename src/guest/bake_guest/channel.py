"""Lines of JSON to and from the host, over what were stdin and stdout."""

import json
import os
from typing import Any


class Channel:
    def __init__(self) -> None:
        self._pid = os.getpid()
        self._reader = open(os.dup(0), encoding="utf-8")
        self._writer = open(os.dup(1), "w", encoding="utf-8")
        # Nothing that a state prints or reads may touch the channel.
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)

    @property
    def usable(self) -> bool:
        """False in the process that Salt forks for a `parallel` state."""
        return os.getpid() == self._pid

    def send(self, kind: str, **fields: Any) -> None:
        if self.usable:
            self._writer.write(json.dumps({"type": kind, **fields}, default=str) + "\n")
            self._writer.flush()

    def receive(self) -> Any:
        line = self._reader.readline()
        if not line:
            os._exit(0)
        return json.loads(line)

    def ask(self, kind: str, **fields: Any) -> Any:
        self.send(kind, **fields)
        return self.receive()

    def note(self, text: str) -> None:
        self.send("note", text=text)
