"""Moves every process of a container to a new root, with the mounts that lie on the old one.

Arguments: the new root, then those mounts' paths. It needs CAP_SYS_ADMIN.
"""

import ctypes
import os
import sys

MS_MOVE = 0x2000
MNT_DETACH = 2


def check(result: int, what: str) -> None:
    if result != 0:
        sys.exit(f"{what}: {os.strerror(ctypes.get_errno())}")


def switch_root(new_root: str, mount_points: list[str]) -> None:
    libc = ctypes.CDLL(None, use_errno=True)
    paths = [os.fsencode(os.path.realpath(path)) for path in mount_points]
    old_root = os.open("/", os.O_DIRECTORY)
    os.chdir(new_root)
    # This stacks the old root on the new one, where only the descriptor reaches it.
    check(libc.pivot_root(b".", b"."), "pivot_root")
    os.fchdir(old_root)
    for path in paths:
        check(libc.mount(b"." + path, path, None, ctypes.c_ulong(MS_MOVE), None), f"moving {os.fsdecode(path)}")
    check(libc.umount2(b".", MNT_DETACH), "unmounting the old root")


if __name__ == "__main__":
    switch_root(sys.argv[1], sys.argv[2:])
