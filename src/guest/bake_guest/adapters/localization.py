"""The time zone and the locale, kept in the files that timedatectl and localectl would write. Those need D-Bus."""

import os
from typing import Any

from salt.exceptions import CommandExecutionError

from bake_guest.hooks.loader import on_module_load
from bake_guest.hooks.wrap import Function, around
from bake_guest.services import paths, syntax

ZONES = "/usr/share/zoneinfo/"
LOCALTIME = "/etc/localtime"
ADJTIME = "/etc/adjtime"


def install() -> None:
    on_module_load("module", "timezone", _patch_timezone)
    on_module_load("module", "localemod", _patch_locale)


def _patch_timezone(module: Any) -> None:
    @around(module, "get_zone")
    def get_zone(_original: Function) -> Any:
        return module._get_zone_etc_localtime() if os.path.lexists(LOCALTIME) else "UTC"

    @around(module, "set_zone")
    def set_zone(_original: Function, timezone: str) -> bool:
        if not os.path.isfile(ZONES + timezone):
            raise CommandExecutionError(f"There is no time zone {timezone} in {ZONES}. Check its name; install tzdata.")
        paths.remove(LOCALTIME)
        os.symlink(ZONES + timezone, LOCALTIME)
        if module.__grains__["os_family"] in ("Debian", "Gentoo"):
            paths.write("/etc/timezone", f"{timezone}\n")
        return True

    @around(module, "get_hwclock")
    def get_hwclock(_original: Function) -> str:
        return "localtime" if "LOCAL" in paths.read(ADJTIME).split() else "UTC"

    @around(module, "set_hwclock")
    def set_hwclock(_original: Function, clock: str) -> bool:
        paths.write(ADJTIME, f"0.0 0 0\n0\n{'LOCAL' if clock == 'localtime' else 'UTC'}\n")
        return True


def _patch_locale(module: Any) -> None:
    def file() -> str:
        # On Debian 13 the first is a link to the second.
        return os.path.realpath(
            "/etc/default/locale" if module.__grains__["os_family"] == "Debian" else "/etc/locale.conf"
        )

    @around(module, "get_locale")
    def get_locale(_original: Function) -> str:
        return syntax.parse_environment(paths.read(file())).get("LANG", "")

    @around(module, "set_locale")
    def set_locale(_original: Function, locale: str) -> bool:
        # Shells source this file.
        if not all(char.isalnum() or char in "_-.@" for char in locale):
            raise CommandExecutionError(f"{locale!r} is not the name of a locale, such as en_US.UTF-8.")
        others = [line for line in paths.read(file()).splitlines() if not line.startswith("LANG=")]
        paths.write(file(), "\n".join([*others, f"LANG={locale}", ""]))
        return True
