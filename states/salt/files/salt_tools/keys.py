"""Puts a daemon's keys where it can use them, however they were given."""

from __future__ import annotations

import os
import sys
from pathlib import Path

from cryptography.hazmat.primitives import serialization

from salt_tools import certificates, files, startup
from salt_tools.options import Role, variable

PRESEEDED = Path("/etc/salt/preseed")


def folder(role: Role) -> Path:
    return Path(role.get("pki_dir", f"/etc/salt/pki/{role.name}"))


def _is_usable(pki: Path) -> bool:
    """Salt writes beside its keys, and changes their owner and mode, even when it has all that it needs."""
    return files.is_writable(str(pki)) and all(
        not os.statvfs(path).f_flag & os.ST_RDONLY and os.getuid() in (0, path.stat().st_uid)
        for path in (pki, *pki.iterdir())
        if path.exists()
    )


def _copy_aside(role: Role) -> None:
    pki, spare = folder(role), Path(files.SPARE_PKI, role.name)
    print(f"{pki} is read-only, so Salt uses a copy. Keys accepted from now on last only as long as this container.")
    spare.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        for parent, _, names in os.walk(pki, onerror=_raise) if pki.exists() else ():
            for path in (Path(parent, name) for name in names if not name.startswith("..")):
                if path.exists():
                    files.write(str(spare / path.relative_to(pki)), path.read_bytes(), 0o600, role.get("user"))
    except PermissionError as error:
        sys.exit(f"User {os.getuid()} cannot read {error.filename}. Change its owner, or run the container as root.")
    role.set("pki_dir", str(spare))


def _raise(error: OSError) -> None:
    raise error


def _write_public_key(role: Role) -> None:
    private = folder(role) / f"{role.name}.pem"
    try:
        key = serialization.load_pem_private_key(private.read_bytes(), None)
    except (TypeError, ValueError):
        sys.exit(f"The {role.name}'s key is not an unencrypted PEM private key.")
    public = key.public_key().public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo)
    files.write(str(private.with_suffix(".pub")), public, 0o644, role.get("user"))


def prepare(role: Role) -> None:
    if not _is_usable(folder(role)):
        _copy_aside(role)
    private = folder(role) / f"{role.name}.pem"
    if given := variable(f"SALT_{role.name.upper()}_KEY"):
        files.write(str(private), f"{given}\n".encode(), 0o400, role.get("user"))
    if given or (private.exists() and not private.with_suffix(".pub").exists()):
        _write_public_key(role)
    if private.exists():
        startup.trust_key(private.read_bytes())


def accept_preseeded(master: Role) -> None:
    """A key that is already accepted or rejected under the same id stays so."""
    for key in PRESEEDED.glob("*"):
        if not any((folder(master) / state / key.name).exists() for state in ("minions", "minions_rejected")):
            files.write(str(folder(master) / "minions" / key.name), key.read_bytes(), 0o644, master.get("user"))


def accept_local(master: Role, minion: Role) -> None:
    name = str(minion.get("id"))
    if "/" in name or name.startswith("."):
        sys.exit("SALT_LOCAL_MINION must be a minion id: no / and no leading dot.")
    private = folder(minion) / "minion.pem"
    if not private.exists():
        certificates.new_key(str(private), minion.get("user"))
        _write_public_key(minion)
    public = private.with_suffix(".pub").read_bytes()
    files.write(str(folder(master) / "minions" / name), public, 0o644, master.get("user"))
