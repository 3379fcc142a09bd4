"""The CA bundle that the build's environment names: the host's certificates and the image's own."""

import os
from pathlib import Path
from typing import Optional

from bake_guest import paths

BUNDLE = f"{paths.WORK}/ca.pem"
IMAGE_BUNDLES = ("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem")


class Trust:
    def __init__(self, host_certificates: str) -> None:
        self._host = host_certificates.encode()
        self._seen: Optional[list[tuple[str, int]]] = None

    def refresh(self) -> None:
        """Cheap enough to call before each state: an earlier one may have installed a CA."""
        bundles = [(path, os.stat(path).st_mtime_ns) for path in IMAGE_BUNDLES if os.path.isfile(path)]
        if bundles != self._seen:
            self._seen = bundles
            Path(BUNDLE).write_bytes(b"\n".join([self._host, *(Path(path).read_bytes() for path, _ in bundles)]))
