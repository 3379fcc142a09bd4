"""The files that make one machine differ from another, which no two containers of an image may share."""

import glob
import os
import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Kind:
    """A file that first start makes again."""

    path: str
    # Its name in first-start.sh, which knows how to make it.
    maker: str
    # A public key or certificate, which is made with the file and shares its fate.
    public_half: str | None = None

    @property
    def files(self) -> list[str]:
        return [self.path, self.public_half] if self.public_half else [self.path]


def _ssh_host_key(algorithm: str) -> Kind:
    path = f"/etc/ssh/ssh_host_{algorithm}_key"
    return Kind(path, f"ssh-{algorithm}", f"{path}.pub")


# In the order of making: D-Bus's id copies the machine's.
REMADE = (
    Kind("/etc/machine-id", "machine-id"),
    Kind("/var/lib/dbus/machine-id", "machine-id"),
    *(_ssh_host_key(algorithm) for algorithm in ("rsa", "ecdsa", "ed25519", "dsa")),
    Kind("/etc/ssl/private/ssl-cert-snakeoil.key", "snakeoil", "/etc/ssl/certs/ssl-cert-snakeoil.pem"),
    Kind("/etc/bind/rndc.key", "rndc"),
    Kind("/etc/rndc.key", "rndc"),
)

# Their own software makes these when it finds them missing.
_ONLY_LEFT_OUT = (
    "/etc/salt/minion_id",
    "/etc/salt/pki/**",
    "/root/.erlang.cookie",
    "/root/.rnd",
    "/var/lib/mysql/auto.cnf",
    "/var/lib/rabbitmq/.erlang.cookie",
    "/var/lib/random-seed",
    "/var/lib/systemd/credential.secret",
    "/var/lib/systemd/random-seed",
    "/var/lib/urandom/random-seed",
)


def only_left_out() -> list[str]:
    return sorted(path for pattern in _ONLY_LEFT_OUT for path in glob.glob(pattern, recursive=True))


def read_identity(path: str) -> bytes | None:
    """The file's content, or None when it is missing, a link, or one of systemd's two placeholders."""
    if not os.path.isfile(path) or os.path.islink(path):
        return None
    with open(path, "rb") as file:
        content = file.read()
    return None if content.strip() in (b"", b"uninitialized") else content


def private_piece(content: bytes) -> str | None:
    """Text that any copy of this private key holds, and that its public half does not."""
    text = content.decode("ascii", "replace")
    if pem := re.search(r"PRIVATE KEY-----\n(.+?)\n-----END", text, re.DOTALL):
        # Keys start with a fixed header and their public numbers; three quarters in, every format is private.
        lines = pem[1].splitlines()
        line = lines[len(lines) * 3 // 4]
        return line if len(line) >= 32 else None
    secret = re.search(r'secret "([^"]{16,})"', text)
    return secret[1] if secret else None
