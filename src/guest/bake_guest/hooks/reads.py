"""The journal of what a step read. It is a file, so that forked states and a child `salt-call` add to it."""

import contextlib
import json
import os
import threading
from collections.abc import Iterator
from typing import Any

from bake_guest import paths


class _Tracking(threading.local):
    paused = 0
    in_pillar = False


_tracking = _Tracking()
_seen: set[tuple[str, ...]] = set()


def record(*read: str) -> None:
    """One of: file ENV PATH; listing ENV PREFIX; opened PATH; sized PATH; pillar KEY...; all-files; pillar-sources."""
    if _tracking.paused or read in _seen:
        return
    _seen.add(read)
    journal = os.open(paths.READS, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
    os.write(journal, json.dumps(read).encode() + b"\n")
    os.close(journal)


def record_direct_read(text: str) -> None:
    """Whatever names the sources' private path may read any of them."""
    if paths.STATES in text:
        record("all-files")
    if paths.PILLAR in text and not _tracking.in_pillar:
        record("pillar-sources")


def recorded() -> list[Any]:
    with open(paths.READS, encoding="utf-8") as journal:
        return [json.loads(line) for line in sorted(set(journal))]


@contextlib.contextmanager
def untracked() -> Iterator[None]:
    _tracking.paused += 1
    try:
        yield
    finally:
        _tracking.paused -= 1


@contextlib.contextmanager
def rendering_pillar() -> Iterator[None]:
    _tracking.in_pillar = True
    try:
        yield
    finally:
        _tracking.in_pillar = False
