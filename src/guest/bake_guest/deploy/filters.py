"""The Jinja2 filters that Fuel's and Pharos's templates call."""

from collections.abc import Callable
from ipaddress import IPv4Address, IPv4Network

DPKG_NAMES = {"x86_64": "amd64", "aarch64": "arm64"}
SIZE_UNITS = {"M": 1e6, "G": 1e9, "T": 1e12}


def dpkg_arch(name: str, to_dpkg: bool = True) -> str:
    return DPKG_NAMES[name] if to_dpkg else {dpkg: machine for machine, dpkg in DPKG_NAMES.items()}[name]


def storage_size_num(size: str) -> str:
    """A size such as `1.5GB` in bytes, as text with two decimals."""
    size = size.removesuffix("B")
    unit = SIZE_UNITS.get(size[-1:])
    return f"{float(size[:-1]) * unit if unit else float(size):.2f}"


def _network(cidr: object) -> IPv4Network:
    return IPv4Network(str(cidr))


def _holds(cidr: object, *addresses: object) -> bool:
    return all(IPv4Address(str(address)) in _network(cidr) for address in addresses)


def ipnet_range_size(cidr: object, first: object, last: object) -> int:
    if not _holds(cidr, first, last):
        raise ValueError(f"the range {first}-{last} is not inside {cidr}")
    return int(IPv4Address(str(last))) - int(IPv4Address(str(first))) + 1


FILTERS: dict[str, Callable[..., object]] = {
    "dpkg_arch": dpkg_arch,
    "storage_size_num": storage_size_num,
    "ipnet_hostaddr": lambda cidr, index: _network(cidr)[index],
    "ipnet_hostmin": lambda cidr: _network(cidr)[1],
    "ipnet_hostmax": lambda cidr: _network(cidr)[-2],
    "ipnet_broadcast": lambda cidr: _network(cidr).broadcast_address,
    "ipnet_netmask": lambda cidr: _network(cidr).netmask,
    "ipnet_contains_ip": _holds,
    "ipnet_contains_iprange": _holds,
    "ipnet_range_size": ipnet_range_size,
    "ipaddr_index": lambda address, index: IPv4Address(str(address)) + int(index),
    "netmask": lambda prefix: _network(f"0.0.0.0/{prefix}").netmask,
}
