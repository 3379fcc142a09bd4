"""Where the tools keep their files, and how they write them."""

from __future__ import annotations

import contextlib
import os
import shutil
import tempfile

RUN = "/run/salt"
# Keys go here when their usual folder cannot be written.
SPARE_PKI = "/var/cache/salt/pki"


def write(path: str, content: bytes, mode: int, owner: str | None = None) -> None:
    """Replaces the file at once, so that no reader sees a part of it, or a secret before its mode is set."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    descriptor, temporary = tempfile.mkstemp(dir=os.path.dirname(path))
    with os.fdopen(descriptor, "wb") as file:
        file.write(content)
    os.chmod(temporary, mode)
    if owner is not None and os.getuid() == 0:
        shutil.chown(temporary, owner)
    os.replace(temporary, path)


def is_writable(folder: str) -> bool:
    with contextlib.suppress(OSError):
        os.makedirs(folder, exist_ok=True)
    return os.access(folder, os.W_OK)
