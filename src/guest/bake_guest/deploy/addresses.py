"""A Fuel node's addresses, from its place in the host lists of Pharos's net_map.j2."""

import re
from ipaddress import IPv4Network
from typing import Any

# What the host lists call each kind of node.
ROLES = {
    "ctl": "openstack_control",
    "iec": "openstack_control",
    "gtw": "openstack_gateway",
    "prx": "openstack_proxy",
    "dbs": "openstack_database",
    "msg": "openstack_message_queue",
    "mdb": "openstack_telemetry",
    "odl": "opendaylight_server",
    "kvm": "infra_kvm",
}
HOST_SUFFIXES = {"admin": ["pxe_admin_address"], "mgmt": ["address", "control_address"]}


def subnets(net_map: Any) -> dict[str, str]:
    return {network: str(getattr(net_map, f"net_{network}")) for network in HOST_SUFFIXES}


def addresses_of(name: str, net_map: Any) -> dict[str, str]:
    return {
        network: str(IPv4Network(subnet)[net_map.start_ip[subnet] + _position(name, network, net_map.hosts[subnet])])
        for network, subnet in subnets(net_map).items()
    }


def _position(name: str, network: str, hosts: list[str]) -> int:
    """Counts from 1. Compute nodes follow the listed hosts."""
    parts = re.fullmatch(r"([a-z]+)(\d+)", name)
    role, number = (parts[1], int(parts[2])) if parts else (name, 0)
    if role == "cmp":
        return len(hosts) + number
    stem = "opnfv_infra_config" if name == "cfg01" else f"opnfv_{ROLES.get(role)}_node{number:02}"
    for suffix in HOST_SUFFIXES[network]:
        if f"{stem}_{suffix}" in hosts:
            return hosts.index(f"{stem}_{suffix}") + 1
    raise LookupError(f"net_map.j2 has no {network} address for a node named {name}")
