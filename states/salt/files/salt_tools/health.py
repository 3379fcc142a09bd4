"""salt-health master|minion [--wait SECONDS]: exits 0 if the daemon works. On ZeroMQ it does not import Salt."""

from __future__ import annotations

import json
import sys
import time
from typing import Any

from salt_tools import files

ANSWER_SECONDS = 4
PING = {"cmd": "ping"}
# Masters refuse a request of an older protocol.
PROTOCOL = 3
ESTABLISHED = "01"


def record(role: str, **target: Any) -> None:
    """Leaves what the check needs, which spares it from reading Salt's configuration."""
    files.write(f"{files.RUN}/{role}.health", json.dumps(target).encode(), 0o644)


def _worker_answers(address: str, port: int, transport: str) -> bool:
    """The port opens seconds before a worker is ready, so only an answer proves anything."""
    uri = f"tcp://[{address}]:{port}" if ":" in address else f"tcp://{address}:{port}"
    if transport != "zeromq":
        return _worker_answers_salt(uri)
    import msgpack
    import zmq

    with zmq.Context() as context, context.socket(zmq.REQ) as socket:
        socket.linger, socket.ipv6 = 0, ":" in address
        socket.connect(uri)
        socket.send(msgpack.packb({"enc": "clear", "load": PING, "version": PROTOCOL}))
        return bool(socket.poll(ANSWER_SECONDS * 1000)) and b"ping" in socket.recv()


def _worker_answers_salt(uri: str) -> bool:
    import salt.channel.client
    import salt.config

    options = salt.config.client_config("/etc/salt/master")
    try:
        with salt.channel.client.ReqChannel.factory(options, crypt="clear", master_uri=uri) as channel:
            return bool(channel.send(dict(PING), tries=1, timeout=ANSWER_SECONDS))
    except Exception:  # each transport has errors of its own
        return False


def _is_subscribed(port: int | None) -> bool:
    """A minion connects to the publisher only once the master has accepted its key."""
    if port is None:
        return True
    with open("/proc/net/tcp") as table:
        rows = table.readlines()
    try:
        with open("/proc/net/tcp6") as table:
            rows += table.readlines()
    except FileNotFoundError:
        pass
    return any(row[2].endswith(f":{int(port):04X}") and row[3] == ESTABLISHED for row in map(str.split, rows))


def _is_healthy(role: str) -> bool:
    try:
        with open(f"{files.RUN}/{role}.health") as file:
            target = json.load(file)
    except FileNotFoundError:
        return False
    return _worker_answers(**target) if role == "master" else _is_subscribed(**target)


def main(arguments: list[str]) -> None:
    role, option, seconds = [*arguments, "--wait", "0"] if len(arguments) == 1 else [*arguments, "", "", ""][:3]
    if role not in ("master", "minion") or option != "--wait" or not seconds.isdigit():
        sys.exit("usage: salt-health master|minion [--wait SECONDS]")
    deadline = time.monotonic() + int(seconds)
    while not _is_healthy(role):
        if time.monotonic() >= deadline:
            sys.exit("No worker answers." if role == "master" else "The minion is not connected to a master.")
        time.sleep(0.1)
