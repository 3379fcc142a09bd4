"""Pins the grains that would describe the build host, so that an image is the same wherever it is built."""

import os
from types import ModuleType
from typing import Any

from bake_guest import paths
from bake_guest.hooks.loader import on_module_load
from bake_guest.hooks.wrap import around

LOOPBACK = {"lo": ["127.0.0.1"]}

# By the function of salt.grains.core that each stands in for.
PINNED: dict[str, dict[str, Any]] = {
    "_linux_cpudata": {"num_cpus": 2, "cpu_model": "Unknown", "cpu_flags": []},
    "_linux_gpu_data": {"num_gpus": 0, "gpus": []},
    "_memdata": {"mem_total": 2048, "swap_total": 0},
    "_hw_data": {},
    "_virtual": {"virtual": "container", "virtual_subtype": "Docker"},
    "_virtual_hv": {},
    "hostname": {"localhost": "localhost", "host": "localhost", "domain": "", "fqdn": "localhost"},
    "fqdns": {"fqdns": []},
    "ip_fqdn": {"ipv4": ["127.0.0.1"], "ipv6": [], "fqdn_ip4": ["127.0.0.1"], "fqdn_ip6": []},
    "ip_interfaces": {"ip_interfaces": LOOPBACK},
    "ip4_interfaces": {"ip4_interfaces": LOOPBACK},
    "ip6_interfaces": {"ip6_interfaces": {"lo": []}},
    "hwaddr_interfaces": {"hwaddr_interfaces": {"lo": "00:00:00:00:00:00"}},
    "default_gateway": {"ip_gw": False, "ip4_gw": False, "ip6_gw": False},
    "dns": {"dns": {"nameservers": [], "ip4_nameservers": [], "ip6_nameservers": [], "search": [], "domain": ""}},
    "get_machine_id": {"machine_id": "0" * 32},
    "kernelparams": {"kernelparams": []},
    "locale_info": {"locale_info": {"defaultlanguage": "C", "defaultencoding": "UTF-8", "timezone": "UTC"}},
}
PINNED_OS = {"kernelrelease": "6.1.0", "kernelversion": "#1", "init": "systemd"}
HARDWARE_MODULES = ("disks", "lvm", "mdadm", "zfs", "iscsi", "nvme", "fibre_channel")


def install() -> None:
    on_module_load("grains", "core", _pin)
    for name in HARDWARE_MODULES:
        on_module_load("grains", name, lambda module: setattr(module, "__virtual__", lambda: False))


def _pin(core: ModuleType) -> None:
    for name, grains in PINNED.items():
        if hasattr(core, name):
            around(core, name)(lambda *_args, grains=grains, **_kwargs: dict(grains))
    around(core, "os_data")(lambda original: {**original(), **PINNED_OS})
    folders = [folder for folder in os.environ.get("PATH", "").split(":") if not folder.startswith(paths.BAKE)]
    around(core, "path")(lambda _original: {"path": ":".join(folders), "systempath": folders})
