"""Keeps the contents of snapshots in a volume, so that restoring one need not send them to the daemon again."""

from __future__ import annotations

import os
from typing import BinaryIO

from sandbox_scan import open_file

FOLDER = "/.bake/snapshots"


def send(source: BinaryIO, target: BinaryIO, size: int, path: str) -> None:
    """Copies within the kernel, so neither file may have anything buffered."""
    while size:
        sent = os.sendfile(target.fileno(), source.fileno(), None, size)
        if not sent:
            raise EOFError(f"/{path} ended too soon")
        size -= sent


def _name_of(snapshot: str, copy: BinaryIO) -> str:
    """Nothing is synced, so a copy counts only while it is unchanged and its machine has stayed up."""
    with open("/proc/sys/kernel/random/boot_id") as boot:
        status = os.fstat(copy.fileno())
        return f"{snapshot}.{boot.read().strip()}.{status.st_size}.{status.st_mtime_ns}"


def _remove(name: str) -> None:
    try:
        os.unlink(f"{FOLDER}/{name}")
    except FileNotFoundError:
        pass  # Another build was sooner.


def find(snapshot: str) -> BinaryIO | None:
    """An open copy, which stays readable whoever removes it."""
    for name in os.listdir(FOLDER):
        if not name.startswith(f"{snapshot}.") or name.endswith(".partial"):
            continue
        try:
            copy = open(f"{FOLDER}/{name}", "rb", buffering=0)
        except FileNotFoundError:
            continue
        if name == _name_of(snapshot, copy):
            return copy
        copy.close()
        _remove(name)
    return None


def keep(snapshot: str, files: list[tuple[str, int]], stored: list[str]) -> None:
    """Joins the files into a copy, and drops the copies of snapshots that are no longer `stored`."""
    for name in os.listdir(FOLDER):
        if name.partition(".")[0] not in stored:
            _remove(name)
    partial = f"{FOLDER}/{snapshot}.{os.urandom(8).hex()}.partial"
    with open(partial, "xb", buffering=0) as copy:
        for path, size in files:
            with open_file(path) as source:
                send(source, copy, size, path)
        name = _name_of(snapshot, copy)
    try:
        os.rename(partial, f"{FOLDER}/{name}")
    except FileNotFoundError:
        pass  # Another build did not know of this snapshot yet.
