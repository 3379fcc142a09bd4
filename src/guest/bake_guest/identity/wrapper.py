"""The first-start wrapper in the image, and the list beside it of what it has to make."""

import contextlib
import os
from dataclasses import dataclass
from pathlib import Path

from .kinds import REMADE, Kind

WRAPPER = Path("/usr/local/lib/bake/first-start")
_LIST = WRAPPER.with_suffix(".list")
_HEADER = "# bake first-start list 1: maker, owner, group, mode, path"


@dataclass(frozen=True)
class Wanted:
    kind: Kind
    uid: int
    gid: int
    mode: int


def read_list() -> list[Wanted]:
    try:
        header, *lines = _LIST.read_text().splitlines()
    except FileNotFoundError:
        return []
    kinds = {kind.path: kind for kind in REMADE}
    rows = [line.split() for line in lines]
    if header != _HEADER or any(len(row) != 5 or row[4] not in kinds for row in rows):
        raise RuntimeError(f"{_LIST} was edited or comes from a newer bake: rebuild the parent image with this one")
    return [Wanted(kinds[path], int(uid), int(gid), int(mode, 8)) for _, uid, gid, mode, path in rows]


def write_list(wanted: list[Wanted]) -> None:
    """Installs the wrapper with this list, or removes it when the list is empty."""
    if not wanted:
        _LIST.unlink(missing_ok=True)
        WRAPPER.unlink(missing_ok=True)
        with contextlib.suppress(OSError):
            WRAPPER.parent.rmdir()
        return
    rows = [f"{item.kind.maker} {item.uid} {item.gid} {item.mode:04o} {item.kind.path}" for item in wanted]
    umask = os.umask(0o022)
    try:
        WRAPPER.parent.mkdir(parents=True, exist_ok=True)
        _LIST.write_text("\n".join([_HEADER, *rows, ""]))
        WRAPPER.write_bytes(Path(__file__).with_name("first-start.sh").read_bytes())
        WRAPPER.chmod(0o755)
    finally:
        os.umask(umask)
