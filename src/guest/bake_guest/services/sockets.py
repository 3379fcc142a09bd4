"""Socket units. The service starts at once and is handed the sockets; nothing waits for a first connection."""

from __future__ import annotations

import os
import socket

from . import accounts, paths
from .status import known
from .unit import Unit

KINDS = {
    "ListenStream": socket.SOCK_STREAM,
    "ListenDatagram": socket.SOCK_DGRAM,
    "ListenSequentialPacket": socket.SOCK_SEQPACKET,
}


def service_of(unit: Unit) -> str:
    return Unit(unit.value("Service", f"{unit.stem}.service")).name


def open_for(service: Unit) -> list[tuple[str, socket.socket]]:
    """The sockets of the started socket units that lead to this service, each with its name."""
    units = [Unit(status.name) for status in known() if status.is_up and status.name.endswith(".socket")]
    return [
        (unit.value("FileDescriptorName", unit.name), _listen(unit, kind, address))
        for unit in units
        if service_of(unit) == service.name
        for key, kind in KINDS.items()
        for address in unit.values(key)
    ]


def _listen(unit: Unit, kind: socket.SocketKind, address: str) -> socket.socket:
    opened = _bind_local(unit, kind, address) if address[0] in "/@" else _bind_network(unit, kind, address)
    if kind != socket.SOCK_DGRAM:
        opened.listen(socket.SOMAXCONN)
    return opened


def _bind_local(unit: Unit, kind: socket.SocketKind, address: str) -> socket.socket:
    opened = socket.socket(socket.AF_UNIX, kind)
    if address.startswith("@"):
        opened.bind("\0" + address[1:])
        return opened
    paths.make_folder(os.path.dirname(address))
    paths.remove(address)
    opened.bind(address)
    account = accounts.user(unit.value("SocketUser", str(os.getuid())))
    os.chown(address, account.pw_uid, accounts.group_id(unit.value("SocketGroup", str(account.pw_gid))))
    os.chmod(address, int(unit.value("SocketMode", "666"), 8))
    return opened


def _bind_network(unit: Unit, kind: socket.SocketKind, address: str) -> socket.socket:
    host, _, port = address.rpartition(":")
    is_v6 = host.startswith("[") or (not host and socket.has_dualstack_ipv6())
    opened = socket.socket(socket.AF_INET6 if is_v6 else socket.AF_INET, kind)
    opened.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    if is_v6:
        opened.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, unit.value("BindIPv6Only") == "ipv6-only")
    opened.bind((host.strip("[]"), int(port)))
    return opened
