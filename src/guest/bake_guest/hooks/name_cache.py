"""
Tells which files no process has looked up since the root was mounted. The kernel reports no `stat`, but any use of a
path leaves its name in the kernel's cache, and openat2 can be asked to use that cache alone.
"""

import ctypes
import errno
import os
import struct
from collections.abc import Iterable

OPENAT2 = 437
AT_FDCWD = -100
RESOLVE_CACHED = 0x20
CACHED_ONLY = struct.pack("QQQ", os.O_PATH | os.O_NOFOLLOW | os.O_CLOEXEC, 0, RESOLVE_CACHED)

_libc = ctypes.CDLL(None, use_errno=True)


class NameCache:
    """
    The kernel drops the names that were used longest ago first. So while it still remembers a made-up name that is
    looked up here in each folder, it has dropped none that was used later. Each NUMA node keeps its own order, though.
    """

    def __init__(self, paths: Iterable[bytes]) -> None:
        folders = set(map(os.path.dirname, paths))
        self._markers = {folder: os.path.join(folder, os.urandom(8).hex().encode()) for folder in folders}
        if not os.path.exists("/sys/devices/system/node/node1"):
            for marker in self._markers.values():
                os.path.lexists(marker)

    def is_unused(self, path: bytes) -> bool:
        """False wherever that cannot be told. A mount anywhere on the machine can fail one try."""
        marker = self._markers[os.path.dirname(path)]
        return all(_error_of(path) == errno.EAGAIN for _ in range(3)) and _error_of(marker) == errno.ENOENT


def _error_of(path: bytes) -> int:
    descriptor = _libc.syscall(*map(ctypes.c_long, (OPENAT2, AT_FDCWD)), path, CACHED_ONLY, ctypes.c_size_t(24))
    if descriptor < 0:
        return ctypes.get_errno()
    os.close(descriptor)
    return 0
