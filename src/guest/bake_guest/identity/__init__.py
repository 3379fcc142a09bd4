"""Keeps generated keys and machine ids out of layers, while every step still finds them in place."""

import os
import stat
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field

from . import stand_ins
from .kinds import REMADE, only_left_out, private_piece, read_identity
from .wrapper import WRAPPER, Wanted, read_list, write_list


@dataclass
class Stripped:
    # Paths that the layer leaves out.
    omit: list[str] = field(default_factory=list)
    # Paths that the wrapper will make. With none, the image has no wrapper.
    first_start: list[str] = field(default_factory=list)
    # Pieces of the private keys, by which a stray copy can be found.
    key_material: list[str] = field(default_factory=list)


# What the parent's layers hold: a pulled base's own identity, or one that an earlier step kept.
_inherited: dict[str, bytes] = {}


def restore() -> None:
    """At the start of a step, puts stand-ins where earlier steps left something out."""
    paths = [path for kind in REMADE for path in kind.files] + only_left_out()
    _inherited.clear()
    _inherited.update({path: content for path in paths if (content := read_identity(path))})

    missing = [item for item in read_list() if item.kind.path not in _inherited]
    folders = {os.path.dirname(path) for item in missing for path in item.kind.files}
    times = {folder: os.stat(folder) for folder in folders}
    if not all(stand_ins.exists(item.kind) for item in missing):
        subprocess.run([WRAPPER], check=True, stdin=subprocess.DEVNULL)
    for item in missing:
        stand_ins.save(item.kind)
        if not stand_ins.exists(item.kind):
            raise RuntimeError(f"{WRAPPER} could not make {item.kind.path}: was the program that makes it removed?")
        stand_ins.put_back(item)
    for folder, before in times.items():
        os.utime(folder, ns=(before.st_atime_ns, before.st_mtime_ns))


def strip(keeps: Callable[[str], bool]) -> Stripped:
    """At the end of a step, finds what the build generated. `keeps` is true of what the user wants in the image."""
    stripped = Stripped()

    def generated(path: str) -> bool:
        return read_identity(path) not in (None, _inherited.get(path)) and not keeps(path)

    def leave_out(path: str) -> None:
        if piece := private_piece(read_identity(path) or b""):
            stripped.key_material.append(piece)
        if path in _inherited:
            # Omitting the replacement would uncover the parent's file, so the layer records a deletion.
            os.unlink(path)
        else:
            stripped.omit.append(path)

    wanted = []
    for kind in REMADE:
        if generated(kind.path):
            status = os.stat(kind.path)
            wanted.append(Wanted(kind, status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode)))
            stand_ins.save(kind)
            for path in filter(generated, kind.files):
                leave_out(path)
    for path in filter(generated, only_left_out()):
        leave_out(path)

    if wanted != read_list():
        write_list(wanted)
    stripped.first_start = [item.kind.path for item in wanted]
    return stripped
