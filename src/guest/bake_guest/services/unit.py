"""Finds a unit by name and reads it: aliases, templates, drop-ins and init scripts."""

from __future__ import annotations

import os

from . import paths, syntax
from .errors import ServiceError

ADMIN = "/etc/systemd/system"
FOLDERS = [
    f"{paths.GENERATED}.early",
    ADMIN,
    paths.BOOTED,
    paths.GENERATED,
    "/usr/local/lib/systemd/system",
    "/lib/systemd/system",
    "/usr/lib/systemd/system",
    f"{paths.GENERATED}.late",
]
INIT_SCRIPTS = "/etc/init.d"
KINDS = ("service", "socket", "target", "timer", "path", "mount", "automount", "swap", "device", "slice", "scope")
# What a booted machine has reached. The container's engine stands in for these.
MACHINE_TARGETS = (
    "basic default getty graphical local-fs local-fs-pre multi-user network network-online network-pre nss-lookup "
    "nss-user-lookup paths remote-fs remote-fs-pre rpcbind slices sockets swap sysinit syslog time-set time-sync timers"
)


def full_name(name: str) -> str:
    if not name or len(name) > 240 or "/" in name or not name.isprintable() or " " in name:
        raise ServiceError(f"Invalid unit name {name!r}.")
    return name if "." in name and name.rpartition(".")[2] in KINDS else f"{name}.service"


class Unit:
    def __init__(self, name: str) -> None:
        self._take_name(full_name(name))
        self.path = self._find()
        real = os.path.basename(os.path.realpath(self.path)) if os.path.islink(self.path) else ""
        self.masked = real == "null"
        if real.endswith(f".{self.kind}"):
            self._take_name(real.replace("@.", f"@{self.instance}."))
            self.path = self._find() or self.path
            self.masked = os.path.realpath(self.path) == os.devnull
        script = f"{INIT_SCRIPTS}/{self.stem}"
        self.script = script if self.kind == "service" and os.path.isfile(script) and os.access(script, os.X_OK) else ""
        self.of_machine = self.kind == "target" and self.stem in MACHINE_TARGETS.split()
        self.exists = self.of_machine or bool(self.path or self.script)
        self._settings: dict[str, list[str]] | None = None

    def _take_name(self, name: str) -> None:
        self.name = name
        self.stem, _, self.kind = name.rpartition(".")
        self.prefix, at, self.instance = self.stem.partition("@")
        self.is_template = bool(at) and not self.instance
        self.file_names = [name, f"{self.prefix}@.{self.kind}"] if self.instance else [name]

    def _find(self) -> str:
        candidates = (f"{folder}/{name}" for name in self.file_names for folder in FOLDERS)
        return next((path for path in candidates if os.path.exists(path)), "")

    def drop_ins(self) -> list[str]:
        folders = [f"{folder}/{name}.d" for folder in FOLDERS for name in [*self.file_names, self.kind]]
        return paths.overlaid(folders, ".conf")

    @property
    def settings(self) -> dict[str, list[str]]:
        """Values by key. No key means two things in two sections of one unit, so the sections are merged."""
        if self._settings is None:
            main = paths.read(self.path) if self.path or not self.script else _unit_of_script(self.script)
            self._settings = {}
            for text in [main, *map(paths.read, self.drop_ins())]:
                for section, key, value in syntax.parse_unit(text):
                    if section in ("Unit", "Install", self.kind.capitalize()):
                        self._settings[key] = [*self._settings.get(key, []), value] if value else []
        return self._settings

    def expand(self, text: str) -> str:
        if "%" not in text:
            return text
        values = {"n": self.name, "N": self.stem, "p": self.prefix, "i": self.instance, "H": os.uname().nodename}
        values.update(P=syntax.unescape_name(self.prefix), I=syntax.unescape_name(self.instance))
        values.update(f="/" + (values["I"] or values["P"]), j=self.prefix.rpartition("-")[2], **SYSTEM_SPECIFIERS)
        return syntax.expand_specifiers(text, values)

    def values(self, key: str) -> list[str]:
        return [self.expand(value) for value in self.settings.get(key, [])]

    def value(self, key: str, default: str = "") -> str:
        return (self.values(key) or [default])[-1]

    def words(self, *keys: str) -> list[str]:
        lines = (line for key in keys for line in self.settings.get(key, []))
        return [self.expand(word) for line in lines for word in syntax.split_words(line)]

    def names(self, *keys: str) -> list[str]:
        """The units that these settings name, with those linked in NAME.wants and NAME.requires."""
        names = [name for key in keys for value in self.values(key) for name in value.split()]
        for key in {"Wants", "Requires"}.intersection(keys):
            links = [f"{folder}/{name}.{key.lower()}" for folder in FOLDERS for name in self.file_names]
            names += [os.path.basename(link).replace("@.", f"@{self.instance}.") for link in paths.overlaid(links, "")]
        return list(dict.fromkeys(Unit(name).name for name in names if "/" not in name))

    def timeout(self, phase: str) -> float:
        default = "infinity" if phase == "Start" and self.type == "oneshot" else "90"
        return syntax.parse_seconds(self.value(f"Timeout{phase}Sec", self.value("TimeoutSec", default))) or float("inf")

    @property
    def type(self) -> str:
        return self.value("Type", "simple" if self.settings.get("ExecStart") else "oneshot")

    @property
    def can_reload(self) -> bool:
        return bool(self.settings.get("ExecReload")) or self.type == "notify-reload"


SYSTEM_SPECIFIERS = {"t": "/run", "S": "/var/lib", "C": "/var/cache", "L": "/var/log", "E": "/etc", "T": "/tmp"}
SYSTEM_SPECIFIERS.update(V="/var/tmp", u="root", U="0", g="root", G="0", h="/root", s="/bin/sh")


def _unit_of_script(script: str) -> str:
    text = paths.read(script)
    comments = (line[1:].partition(":") for line in text.splitlines() if line.startswith("#"))
    header = {key.strip(): value.strip() for key, _, value in comments}
    earlier = f"{header.get('Required-Start', '')} {header.get('Should-Start', '')}".split()
    lines = [
        "[Unit]",
        f"Description=LSB: {header.get('Short-Description', script)}",
        f"SourcePath={script}",
        f"After={' '.join(name for name in earlier if not name.startswith('$'))}",
        "[Service]",
        "Type=forking",
        "TimeoutSec=5min",
        "GuessMainPID=no",
        # Or the LSB functions would hand the call back to systemctl.
        "Environment=SYSTEMCTL_SKIP_REDIRECT=1 _SYSTEMCTL_SKIP_REDIRECT=1",
        f"ExecStart={script} start",
        f"ExecStop={script} stop",
        f"ExecReload={script} reload" if "reload" in text.replace("force-reload", "") else "",
    ]
    return "\n".join(lines)


def installed_names() -> list[str]:
    files = {name for folder in FOLDERS for name in paths.listing(folder) if name.rpartition(".")[2] in KINDS}
    scripts = {f"{name}.service" for name in paths.listing(INIT_SCRIPTS)}
    return sorted(name for name in files | scripts if " " not in name and Unit(name).exists)


def existing(name: str) -> Unit:
    unit = Unit(name)
    if not unit.exists:
        raise ServiceError(f"Unit {unit.name} not found.", 5)
    if unit.masked:
        raise ServiceError(f"Unit {unit.name} is masked.")
    return unit
