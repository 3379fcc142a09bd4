"""sysctl, kmod and mount write their files and leave the kernel alone: it is the builder's, not the image's."""

import os
from pathlib import Path
from typing import Any, Callable

from bake_guest.hooks.loader import on_module_load
from bake_guest.hooks.wrap import Function, around

Note = Callable[[str], None]


def install(note: Note) -> None:
    def left_alone(what: str) -> None:
        note(f"{what}: only files are written, and the running kernel is left alone")

    on_module_load("module", "linux_sysctl", lambda module: _patch_sysctl(module, left_alone))
    on_module_load("module", "kmod", lambda module: _patch_kmod(module, left_alone))
    on_module_load("states", "kmod", _patch_kmod_states)
    on_module_load("module", "mount", lambda module: _patch_mount(module, left_alone))
    on_module_load("states", "mount", lambda module: _patch_mount_states(module, left_alone))


def _result(name: str, changes: dict[str, Any]) -> dict[str, Any]:
    return {"name": name, "result": True, "changes": changes, "comment": "The running kernel was left alone"}


def _patch_sysctl(module: Any, left_alone: Note) -> None:
    wanted: dict[str, str] = {}

    @around(module, "assign")
    def assign(_original: Function, name: str, value: Any) -> dict[str, str]:
        left_alone(f"sysctl {name}")
        wanted[name] = str(value)
        return {name: wanted[name]}

    @around(module, "get")
    def get(original: Function, name: str) -> Any:
        return wanted[name] if name in wanted else original(name)

    @around(module, "persist")
    def persist(original: Function, name: str, value: Any, config: Any = None) -> Any:
        # First, so that the file alone decides whether anything changed.
        module.assign(name, value)
        return original(name, value, config)


def _patch_kmod(module: Any, left_alone: Note) -> None:
    # Which modules exist is for the kernel that runs the image to say.
    asked_for: list[str] = []
    around(module, "available")(lambda _original: asked_for)

    @around(module, "load")
    def load(_original: Function, mod: str, persist: bool = False) -> list[str]:
        left_alone(f"kernel module {mod}")
        if not persist:
            return []
        asked_for.extend(mod.split()[:1])
        os.makedirs(os.path.dirname(module._get_modules_conf()), exist_ok=True)
        return sorted(module._set_persistent_module(mod))

    @around(module, "remove")
    def remove(_original: Function, mod: str, persist: bool = False, comment: bool = True) -> list[str]:
        left_alone(f"kernel module {mod}")
        return sorted(module._remove_persistent_module(mod, comment)) if persist else []


def _patch_kmod_states(module: Any) -> None:
    def change(name: str, mods: Any, function: str, outcome: str, *arguments: Any) -> dict[str, Any]:
        names = mods if isinstance(mods, (list, tuple)) else [name]
        return _result(name, {done: outcome for mod in names for done in module.__salt__[function](mod, *arguments)})

    @around(module, "present")
    def present(_original: Function, name: str, persist: bool = False, mods: Any = None) -> Any:
        return change(name, mods, "kmod.load", "listed", persist and not module.__opts__["test"])

    @around(module, "absent")
    def absent(_original: Function, name: str, persist: bool = False, comment: bool = True, mods: Any = None) -> Any:
        return change(name, mods, "kmod.remove", "unlisted", persist and not module.__opts__["test"], comment)


def _patch_mount(module: Any, left_alone: Note) -> None:
    def leave(_original: Function, name: str, *_args: Any, **_kwargs: Any) -> bool:
        left_alone(f"mount {name}")
        return True

    for function in ("mount", "remount", "umount", "swapon", "swapoff"):
        around(module, function)(leave)
    # The container's mounts are the builder's too, and a state that saw them would try to change them.
    for function in ("active", "swaps"):
        around(module, function)(lambda *_args, **_kwargs: {})


def _patch_mount_states(module: Any, left_alone: Note) -> None:
    def prepare(name: str, persist: bool, config: str) -> None:
        left_alone(f"mount {name}")
        if persist and not module.__opts__["test"] and not os.path.exists(config):
            Path(config).touch()

    @around(module, "mounted")
    def mounted(original: Function, name: str, *args: Any, **kwargs: Any) -> Any:
        prepare(name, kwargs.get("persist", True), kwargs.get("config", "/etc/fstab"))
        return original(name, *args, **{**kwargs, "mount": False})

    @around(module, "swap")
    def swap(_original: Function, name: str, persist: bool = True, config: str = "/etc/fstab") -> Any:
        prepare(name, persist, config)
        if not persist or module.__opts__["test"]:
            return _result(name, {})
        outcome = module.__salt__["mount.set_fstab"]("none", name, "swap", ["defaults"], 0, 0, config)
        return _result(name, {} if outcome == "present" else {"persist": outcome})
