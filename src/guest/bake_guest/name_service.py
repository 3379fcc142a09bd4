"""Lends the build a resolver and a `localhost`, through the image's own files, so that states can manage both."""

import os
import re
from pathlib import Path
from typing import Optional

from bake_guest import paths

MARK = b" # lent by bake\n"


class LentFile:
    def __init__(self, path: str) -> None:
        self.path = Path(path)
        self.link = os.readlink(path) if self.path.is_symlink() else None
        self.original = self.path.read_bytes() if self.path.is_file() else None
        self.lent: Optional[bytes] = None

    def prepend(self, lines: bytes) -> None:
        self.lent = lines + (self.original or b"")
        self.path.parent.mkdir(exist_ok=True)
        if self.link:
            self.path.unlink()
        self.path.write_bytes(self.lent)

    def take_back(self) -> bool:
        """True if no state touched the file, so that the layer need not hold it."""
        if self.lent is None or self.path.is_symlink() or not self.path.is_file():
            return False
        content = self.path.read_bytes()
        if content == self.lent:
            return True
        lines = content.splitlines(keepends=True)
        self.path.write_bytes(b"".join(line for line in lines if MARK.strip() not in line))
        return False


def lend() -> list[LentFile]:
    resolver, hosts = LentFile("/etc/resolv.conf"), LentFile("/etc/hosts")
    settings = Path(paths.ENGINE_RESOLV_CONF).read_bytes()
    servers = re.findall(rb"^nameserver\s+\S+", settings, re.MULTILINE)
    resolver.prepend(b"".join(server + MARK for server in servers))
    # In the environment, where the names cannot be left behind.
    search = re.search(rb"^search\s+(.+)", settings, re.MULTILINE)
    if search:
        os.environ["LOCALDOMAIN"] = search[1].decode()
    if not re.search(rb"^[^#]*\slocalhost\b", hosts.original or b"", re.MULTILINE):
        # Unmarked: these are right for any image, and `host.present` may add names to them.
        hosts.prepend(b"127.0.0.1\tlocalhost\n::1\tlocalhost\n")
    return [resolver, hosts]
