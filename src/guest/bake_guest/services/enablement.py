"""The links that say what starts at boot: enable, disable, mask and preset."""

from __future__ import annotations

import os

from . import paths
from .errors import ServiceError
from .unit import ADMIN, Unit, existing, full_name

PRESETS = [f"{root}/systemd/system-preset" for root in ("/etc", "/run", "/usr/local/lib", "/lib", "/usr/lib")]
BOOT_TARGETS = ("sockets", "basic", "network-online", "multi-user", "graphical", "default")


def _link(path: str, target: str) -> None:
    if os.path.islink(path) and os.path.realpath(path) == os.path.realpath(target):
        return
    if os.path.exists(path):
        raise ServiceError(f"File {path} already exists.")
    paths.remove(path)
    paths.make_folder(os.path.dirname(path))
    os.symlink(target, path)


def _links_to(unit: Unit) -> list[str]:
    links = []
    for entry in paths.listing(ADMIN):
        path = f"{ADMIN}/{entry}"
        if entry.endswith((".wants", ".requires")):
            names = [name for name in paths.listing(path) if name == unit.name or _is_instance(name, unit)]
            links += [f"{path}/{name}" for name in names]
        elif entry != unit.name and os.path.islink(path) and os.path.basename(os.readlink(path)) == unit.name:
            links.append(path)
    return links


def _is_instance(name: str, template: Unit) -> bool:
    return template.is_template and name.startswith(template.stem) and name.endswith(f".{template.kind}")


def _enabled_scripts() -> list[str]:
    links = (link for level in "2345" for link in paths.listing(f"/etc/rc{level}.d"))
    return list(dict.fromkeys(link[3:] for link in links if link.startswith("S")))


def _update_script_links(unit: Unit, action: str) -> None:
    if unit.script and os.path.exists("/usr/sbin/update-rc.d"):
        # The variable keeps update-rc.d from calling back.
        environment = {"PATH": paths.SEARCH_PATH, "_SKIP_SYSTEMD_NATIVE": "1"}
        for step in ("defaults", action):
            failed = os.spawnle(os.P_WAIT, "/usr/sbin/update-rc.d", "update-rc.d", unit.stem, step, environment)
        if failed and not unit.path:
            raise ServiceError(f"update-rc.d could not {action} {unit.stem}.")


def _with_companions(name: str) -> list[Unit]:
    units = {name: Unit(name)}
    pending = [name]
    while pending:
        for other in units[pending.pop()].names("Also"):
            if other not in units:
                units[other] = Unit(other)
                pending.append(other)
    return [unit for unit in units.values() if unit.exists and not unit.masked]


def _make_links(name: str) -> None:
    for unit in _with_companions(name):
        linked = unit.name.replace("@.", f"@{unit.value('DefaultInstance')}.")
        for key, suffix in (("WantedBy", "wants"), ("RequiredBy", "requires")):
            for target in unit.words(key):
                if "@." not in linked or "@" in target:
                    _link(f"{ADMIN}/{full_name(target)}.{suffix}/{linked}", unit.path)
        for alias in unit.words("Alias"):
            if alias != unit.name:
                _link(f"{ADMIN}/{full_name(alias)}", unit.path)


def enable(name: str) -> None:
    unit = existing(name)
    _update_script_links(unit, "enable")
    _make_links(unit.name)


def disable(name: str) -> None:
    unit = Unit(name)
    if not unit.exists and not _links_to(unit):
        raise ServiceError(f"Unit file {unit.name} does not exist.")
    _update_script_links(unit, "disable")
    for each in [unit, *_with_companions(unit.name)]:
        for link in _links_to(each):
            paths.remove(link)


def preset(name: str, mode: str) -> None:
    from fnmatch import fnmatchcase

    unit = Unit(name)
    lines = (line.split() for file in paths.overlaid(PRESETS, ".preset") for line in paths.read(file).splitlines())
    rules = (rule for rule in lines if len(rule) > 1 and rule[0] in ("enable", "disable", "ignore"))
    action = next((rule[0] for rule in rules if fnmatchcase(unit.name, rule[1])), "enable")
    if action == "enable" and mode != "disable-only":
        _make_links(existing(name).name)
    elif action == "disable" and mode != "enable-only":
        disable(name)


def mask(name: str, folder: str) -> None:
    _link(f"{folder}/{full_name(name)}", os.devnull)


def unmask(name: str, folder: str) -> None:
    path = f"{folder}/{full_name(name)}"
    if os.path.realpath(path) == os.devnull:
        paths.remove(path)


def file_state(name: str) -> str:
    """What `systemctl is-enabled` prints."""
    unit = Unit(name)
    if not unit.exists:
        return "not-found"
    if unit.masked:
        return "masked-runtime" if unit.path.startswith("/run/") else "masked"
    if unit.name != full_name(name):
        return "alias"
    if unit.script and not unit.path:
        return "enabled" if unit.stem in _enabled_scripts() else "disabled"
    if _links_to(unit):
        return "enabled"
    if unit.words("WantedBy", "RequiredBy", "Alias"):
        return "disabled"
    return "indirect" if unit.words("Also") else "static"


def boot_units() -> list[str]:
    """What was enabled. The links that systemd's own package ships under /lib set up a machine, and are left out."""
    folders = [
        f"{folder}/{target}.target.{suffix}"
        for target in BOOT_TARGETS
        for folder in (ADMIN, paths.GENERATED)
        for suffix in ("wants", "requires")
    ]
    scripts = [name for name in _enabled_scripts() if not Unit(name).path]
    units = map(Unit, [*map(os.path.basename, paths.overlaid(folders, "")), *scripts])
    return [unit.name for unit in units if unit.exists and not unit.masked and not unit.name.startswith("systemd-")]
