"""Writes entries into the container's root, over whatever is at their paths."""

from __future__ import annotations

import os
import stat
from typing import BinaryIO, Callable

from sandbox_scan import TYPES, Entry, absolute, xattr_names

CHUNK = 1 << 20
FORMATS = {name: bits for bits, name in TYPES.items()}

# Gives a new file its content: the next bytes of some source. The path is for messages.
Fill = Callable[[BinaryIO, int, str], None]


def copy(source: BinaryIO, target: BinaryIO, size: int, path: str) -> None:
    while size:
        piece = source.read(min(size, CHUNK))
        if not piece:
            raise EOFError(f"/{path} ended too soon")
        target.write(piece)
        size -= len(piece)


def remove(path: bytes) -> None:
    try:
        os.unlink(path)
    except (FileNotFoundError, NotADirectoryError):
        pass
    except IsADirectoryError:
        for name in os.listdir(path):
            remove(path + b"/" + name)
        os.rmdir(path)


def set_attributes(path: bytes, entry: Entry) -> None:
    # In this order: a change of owner clears setuid and capabilities.
    os.lchown(path, entry["uid"], entry["gid"])
    if entry["type"] != "symlink":
        for name in xattr_names(path):
            os.removexattr(path, name)
        os.chmod(path, entry["mode"])
    for name, value in entry.get("xattrs", {}).items():
        os.setxattr(path, name.encode("latin1"), bytes.fromhex(value), follow_symlinks=False)
    os.utime(path, (entry["mtime"], entry["mtime"]), follow_symlinks=False)


def create(path: bytes, entry: Entry, fill: Fill) -> None:
    kind = entry["type"]
    if kind == "file":
        # With a buffer size given, Python asks the file for neither its block size nor whether it is a terminal.
        with open(path, "xb", buffering=8192) as file:
            fill(file, entry["size"], entry["path"])
    elif kind == "directory":
        os.mkdir(path)
    elif kind == "symlink":
        os.symlink(entry["link"].encode("latin1"), path)
    elif kind == "hardlink":
        os.link(absolute(entry["link"]), path, follow_symlinks=False)
    else:
        os.mknod(path, FORMATS[kind], os.makedev(*entry.get("device", (0, 0))))


def write_all(entries: list[Entry], fill: Fill) -> None:
    """Parents come before their children, and `fill` is called for the files in the same order."""
    for entry in entries:
        path, kind = absolute(entry["path"]), entry["type"]
        if kind == "whiteout":
            remove(path)
            continue
        try:
            create(path, entry, fill)
        except FileExistsError:
            if kind != "directory" or not stat.S_ISDIR(os.lstat(path).st_mode):
                remove(path)
                create(path, entry, fill)
        if kind not in ("directory", "hardlink"):
            set_attributes(path, entry)
    # Last, since making a child changes a folder's time, and the child would inherit its default ACL.
    for entry in reversed(entries):
        if entry["type"] == "directory":
            set_attributes(absolute(entry["path"]), entry)
