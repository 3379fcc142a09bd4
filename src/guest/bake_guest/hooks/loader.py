"""Hooks on Salt's module loader: patches for the modules it loads, and less work to find them."""

import json
import os
from collections import defaultdict
from collections.abc import Iterator
from types import ModuleType
from typing import Any, Callable

from salt.loader.lazy import LazyLoader

from bake_guest import paths
from bake_guest.hooks.wrap import Function, around

_patches: dict[tuple[str, str], list[Callable[[ModuleType], None]]] = defaultdict(list)


def on_module_load(tag: str, name: str, patch: Callable[[ModuleType], None]) -> None:
    """Patches a module each time that Salt loads it. `tag` is the loader's, and `name` is the file's."""
    _patches[tag, name].append(patch)


def install() -> None:
    with open(f"{paths.GUEST}/module-names.json", encoding="utf-8") as file:
        possible_names: dict[str, list[str]] = json.load(file)
    mappings: dict[Any, tuple[Any, Any]] = {}

    @around(LazyLoader, "_process_virtual")
    def apply_patches(original: Function, loader: Any, module: ModuleType, name: str, *args: Any, **kwargs: Any) -> Any:
        for patch in _patches.get((loader.tag, name), []):
            patch(module)
        return original(loader, module, name, *args, **kwargs)

    @around(LazyLoader, "_iter_files")
    def skip_unrelated(original: Function, loader: Any, wanted: str) -> Iterator[str]:
        """To learn that a function does not exist, Salt would import every module that it has."""
        for name in original(loader, wanted):
            if wanted in possible_names.get(loader.file_mapping[name][0], [wanted]):
                yield name

    @around(LazyLoader, "_refresh_file_mapping")
    def list_once(original: Function, loader: Any) -> None:
        """Salt lists the same folders a hundred times in a run."""
        stamps = tuple((folder, os.stat(folder).st_mtime_ns) for folder in loader.module_dirs if os.path.isdir(folder))
        key = (stamps, frozenset(loader.disabled), tuple(loader.static_modules))
        if key not in mappings:
            original(loader)
            mappings[key] = (loader.file_mapping, loader.suffix_map)
        loader.file_mapping, loader.suffix_map = (mapping.copy() for mapping in mappings[key])
