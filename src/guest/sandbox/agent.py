"""PID 1 of a Docker sandbox: reads and writes its files for bake, and ends when bake hangs up.

A request is a line of JSON. An answer is JSON after its length. File contents follow either as plain bytes.
"""

from __future__ import annotations

import json
import os
import signal
import sys
import time
from _thread import start_new_thread
from functools import partial
from typing import Any, BinaryIO

sys.path.insert(0, os.path.dirname(__file__))

import sandbox_copies as copies  # noqa: E402
import sandbox_scan as scan  # noqa: E402
import sandbox_write as write  # noqa: E402
from sandbox_unvisited import Unvisited  # noqa: E402

# The main command writes its pid here; see launch.py.
MAIN_PID_FILE = "/dev/.bake-main"


def send_signal(pid: int, number: int) -> bool:
    try:
        os.kill(pid, number)
    except ProcessLookupError:
        return False
    return True


class Agent:
    def __init__(self, requests: BinaryIO, answers: BinaryIO) -> None:
        self.requests = requests
        self.answers = answers
        self.baseline: scan.Tree = {}
        self.latest: scan.Tree = {}
        self.unvisited = Unvisited([])
        self.main = 0
        self.main_file = os.open(MAIN_PID_FILE, os.O_RDONLY | os.O_CREAT)
        os.fchmod(self.main_file, 0o666)

    def serve(self) -> None:
        while line := self.requests.readline():
            request = json.loads(line)
            getattr(self, "do_" + request["do"])(request["with"])
            self.answers.flush()

    def answer(self, value: Any = None) -> None:
        text = json.dumps(value).encode()
        self.answers.write(b"%12d%b" % (len(text), text))

    def do_spare(self, paths: list[str]) -> None:
        self.unvisited = Unvisited(paths)
        self.answer()

    def do_write(self, entries: list[scan.Entry]) -> None:
        """Writes entries, and takes the result as what later scans compare with."""
        write.write_all(entries, partial(write.copy, self.requests))
        self.baseline, _ = self.unvisited.walk()
        self.answer()

    def do_write_from_copy(self, request: dict[str, Any]) -> None:
        copy = copies.find(request["snapshot"])
        if copy:
            with copy:
                write.write_all(request["entries"], partial(copies.send, copy))
            self.baseline, _ = self.unvisited.walk()
        self.answer(copy is not None)

    def do_keep_copy(self, request: dict[str, Any]) -> None:
        copies.keep(**request)
        self.answer()

    def do_scan(self, thorough: bool) -> None:
        self.latest, originals = self.unvisited.walk(thorough)
        self.baseline.update(originals)
        self.answer(scan.differences(self.baseline, self.latest))

    def do_accept(self, _: None) -> None:
        self.baseline = self.latest
        self.answer()

    def do_read(self, files: list[tuple[str, int]]) -> None:
        self.answer()
        for path, size in files:
            with scan.open_file(path) as file:
                write.copy(file, self.answers, size, path)

    def do_signal(self, name: str) -> None:
        for _ in range(3000):
            if self.main:
                send_signal(self.main, signal.Signals[name])
                break
            time.sleep(0.01)
        self.answer()

    def do_kill_all(self, _: None) -> None:
        while send_signal(-1, signal.SIGKILL):
            time.sleep(0.005)
        self.answer()

    def watch_main(self) -> None:
        """A process that outlives the main command would keep its output open."""
        while not (text := os.pread(self.main_file, 32, 0)):
            time.sleep(0.01)
        self.main = int(text)
        os.unlink(MAIN_PID_FILE)
        while send_signal(self.main, 0):
            time.sleep(0.05)
        send_signal(-1, signal.SIGKILL)


def main() -> None:
    os.chdir("/")
    os.umask(0)
    # The kernel then reaps every orphan.
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    agent = Agent(open(0, "rb", buffering=write.CHUNK), open(1, "wb", buffering=write.CHUNK))
    start_new_thread(agent.watch_main, ())
    agent.serve()


if __name__ == "__main__":
    main()
