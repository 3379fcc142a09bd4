"""salt-entrypoint salt-master|salt-minion [ARGUMENT...]: sets up options and keys, then runs the daemons."""

from __future__ import annotations

import os
import pwd
import shutil
import signal
import sys

from salt_tools import startup

with startup.importing_salt():
    # The daemons are forked from this process, and so share these.
    import salt.cli.daemons
    import salt.minion
    import salt.transport.zeromq
    import salt.utils.network

    from salt_tools import certificates, files, health, keys, options, supervisor

# The image gives them to the salt user, who must not be able to plant files for daemons that run as root.
SHARED_FOLDERS = (files.RUN, "/etc/salt/pki", "/etc/salt/minion.d", "/var/cache/salt", "/var/log/salt")
NO_MASTER = "No master is named. Set SALT_MASTER to its host name, or `master` in the minion's options."


def _choose_user(role: options.Role) -> None:
    if os.getuid() != 0:
        try:
            role.set("user", pwd.getpwuid(os.getuid()).pw_name)
        except KeyError:
            sys.exit(f"Salt needs a user with a name, and {os.getuid()} has none. Use --user salt.")


def _take_folders(role: options.Role) -> None:
    if os.getuid() == 0 and role.get("user", "root") == "root":
        for folder in filter(files.is_writable, SHARED_FOLDERS):
            if os.stat(folder).st_uid == pwd.getpwnam("salt").pw_uid:
                shutil.chown(folder, 0, 0)


def _prepare(role: options.Role) -> None:
    _choose_user(role)
    keys.prepare(role)
    certificates.make_authorities(role.get("certificate_authorities", {}), role.get("user"))


def _prepare_api(master: options.Role) -> None:
    api = master.get("rest_cherrypy")
    certificate = api.get("ssl_crt")
    if certificate and not os.path.exists(certificate) and not files.is_writable(os.path.dirname(certificate)):
        api = api | {"ssl_crt": f"{files.SPARE_PKI}/api/api.crt", "ssl_key": f"{files.SPARE_PKI}/api/api.key"}
        master.set("rest_cherrypy", api)
    certificates.make_for_api(api, master.get("user"))


def _master(arguments: list[str]) -> list[list[str]]:
    master = options.master()
    _take_folders(master)
    _prepare(master)
    keys.accept_preseeded(master)
    # On the command line, the level does not also make `salt` and `salt-key` talkative.
    commands = [["salt-master", *([] if master.get("log_level") else ["--log-level=info"]), *arguments]]
    if master.get("rest_cherrypy"):
        _prepare_api(master)
        commands.append(["salt-api"])
    if master.get("syndic_master"):
        commands.append(["salt-syndic"])
    address = master.get("interface", "0.0.0.0")
    address = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
    port = master.get("ret_port", 4506)
    local_id = options.variable("SALT_LOCAL_MINION")
    if local_id or master.get("syndic_master"):  # a syndic has the id and the key of its host's minion
        minion = options.minion()
        _prepare(minion)
        if local_id:
            for key, value in {"id": local_id, "master": address, "master_port": port}.items():
                minion.set(key, value)
            keys.accept_local(master, minion)
            health.record("minion", port=master.get("publish_port", 4505))
            commands.append(["salt-minion", "--disable-keepalive"])
        minion.save()
    master.save()
    health.record("master", address=address, port=port, transport=master.get("transport", "zeromq"))
    return commands


def _count_unresolved_as_down() -> None:
    """A stopped container's name no longer resolves, and Salt's check of its master then gives no verdict."""
    resolve = salt.utils.network.host_to_ips
    salt.utils.network.host_to_ips = lambda host: resolve(host) or [host]


def _minion(arguments: list[str]) -> list[list[str]]:
    minion = options.minion()
    has_master = minion.get("master_type") != "disable"
    # Salt would trust whichever host answers to the name `salt`.
    if has_master and not minion.get("master"):
        sys.exit(NO_MASTER)
    if minion.get("master_type") == "failover":
        _count_unresolved_as_down()
    _take_folders(minion)
    _prepare(minion)
    minion.save()
    health.record("minion", port=minion.get("publish_port", 4505) if has_master else None)
    return [["salt-minion", "--disable-keepalive", *arguments]]


def main(arguments: list[str]) -> None:
    daemon, *rest = arguments
    if {"--version", "-V", "--versions-report", "--help", "-h"} & {*rest}:
        os.execvp(daemon, arguments)
    signal.pthread_sigmask(signal.SIG_BLOCK, supervisor.STOP)  # PID 1 would lose a signal that came this early
    try:
        commands = _master(rest) if daemon == "salt-master" else _minion(rest)
    except OSError as error:
        sys.exit(f"Cannot prepare {daemon}: {error}. Check the container's user and mounts.")
    print(f"Starting {', '.join(command[0] for command in commands)}")
    supervisor.run(commands)
