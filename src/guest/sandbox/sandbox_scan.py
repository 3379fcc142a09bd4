"""Finds what changed in the container's root, by comparing two walks of it."""

from __future__ import annotations

import errno
import os
import re
import stat
import time
from typing import Any, BinaryIO, Callable

# As in src/oci/entry.ts, with xattrs in hex. Paths are bytes, carried as latin1.
Entry = dict[str, Any]
Tree = dict[bytes, os.stat_result]

TYPES = {
    stat.S_IFREG: "file",
    stat.S_IFDIR: "directory",
    stat.S_IFLNK: "symlink",
    stat.S_IFIFO: "fifo",
    stat.S_IFCHR: "character",
    stat.S_IFBLK: "block",
}
# The longest that the kernel's clock for file times stands still.
CLOCK_TICK = 0.011


def absolute(path: str) -> bytes:
    return b"/" + path.encode("latin1")


def open_file(path: str) -> BinaryIO:
    return open(os.open(absolute(path), os.O_RDONLY | os.O_NOFOLLOW), "rb", buffering=0)


def mount_points() -> set[bytes]:
    with open("/proc/self/mountinfo", "rb") as table:
        return {re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code[1], 8)]), row.split()[4]) for row in table}


def walk(leave_out: Callable[[os.DirEntry[bytes]], bool]) -> Tree:
    # /.bake holds bake's mount points.
    mounts = mount_points() | {b"/.bake"}
    tree: Tree = {}
    folders = [b"/"]
    while folders:
        with os.scandir(folders.pop()) as children:
            for child in children:
                if child.path in mounts or leave_out(child):
                    continue
                status = child.stat(follow_symlinks=False)
                if not stat.S_ISSOCK(status.st_mode):
                    tree[child.path] = status
                if stat.S_ISDIR(status.st_mode):
                    folders.append(child.path)
    # Whatever is written from now on gets a later ctime than any seen here.
    time.sleep(CLOCK_TICK)
    return tree


def stamp(status: os.stat_result) -> tuple[int, ...]:
    # A renamed folder brings other files to the same paths. Its own inode number need not be stable in an overlay.
    inode = 0 if stat.S_ISDIR(status.st_mode) else status.st_ino
    return (status.st_ctime_ns, status.st_mtime_ns, status.st_mode, status.st_size, inode)


def xattr_names(path: bytes | int) -> list[str]:
    try:
        names = os.listxattr(path) if isinstance(path, int) else os.listxattr(path, follow_symlinks=False)
    except OSError as error:
        if error.errno != errno.ENOTSUP:
            raise
        return []
    return [name for name in names if name != "security.selinux"]


def describe(path: bytes, status: os.stat_result) -> Entry:
    kind = TYPES[stat.S_IFMT(status.st_mode)]
    entry: Entry = {
        "path": path[1:].decode("latin1"),
        "type": kind,
        "mode": stat.S_IMODE(status.st_mode),
        "uid": status.st_uid,
        "gid": status.st_gid,
        "mtime": status.st_mtime_ns // 10**9,
        "size": status.st_size if kind == "file" else 0,
    }
    if kind == "file":
        entry["stamp"] = str(stamp(status))
    elif kind == "symlink":
        entry["link"] = os.readlink(path).decode("latin1")
    elif kind in ("character", "block"):
        entry["device"] = [os.major(status.st_rdev), os.minor(status.st_rdev)]
    if names := xattr_names(path):
        entry["xattrs"] = {
            os.fsencode(name).decode("latin1"): os.getxattr(path, name, follow_symlinks=False).hex() for name in names
        }
    return entry


def differences(before: Tree, after: Tree) -> list[Entry]:
    """Sorted by path, with every parent. Of a deleted tree, only the top gets a whiteout."""
    changed = {path for path, status in after.items() if path not in before or stamp(before[path]) != stamp(status)}
    for path in before.keys() - after.keys():
        parent = os.path.dirname(path)
        if parent == b"/" or (parent in after and stat.S_ISDIR(after[parent].st_mode)):
            changed.add(path)
    for path in list(changed):
        while (path := path[: path.rindex(b"/")]) and path not in changed:
            changed.add(path)

    entries = []
    first_names: dict[tuple[int, int], str] = {}
    for path in sorted(changed):
        status = after.get(path)
        if status is None:
            entries.append(dict(path=path[1:].decode("latin1"), type="whiteout", mode=0, uid=0, gid=0, mtime=0, size=0))
            continue
        entry = describe(path, status)
        if entry["type"] == "file" and status.st_nlink > 1:
            entry["inode"] = first_names.setdefault((status.st_dev, status.st_ino), entry["path"])
        entries.append(entry)
    return entries
