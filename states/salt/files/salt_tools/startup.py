"""Spares Salt's processes the work that they repeat as they start, or do for nothing. None of it changes a result."""

from __future__ import annotations

import contextlib
import gc
import importlib
import os
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any

# Every daemon imports these, for a quarter of its import time, and few ever call them.
RARELY_USED = ("requests", "salt.utils.gitfs")
LISTING_OPTIONS = ("cython_enable", "enable_zip_modules", "optimization_order")
LISTING_RESULTS = ("file_mapping", "suffix_map", "suffix_order")


class _Postponed(ModuleType):
    """Holds a module's place until one of its names is needed."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and name not in ("__path__", "__version__"):  # code that looks at every module
            raise AttributeError(name)
        if sys.modules.get(self.__name__) is self:
            sys.modules.pop(self.__name__, None)
        return getattr(importlib.import_module(self.__name__), name)


@contextlib.contextmanager
def importing_salt(*unneeded: str) -> Iterator[None]:
    """
    For a process's first imports of Salt. They make no garbage, so the collector need never look at them.
    The modules that `unneeded` names load only if they are used after all.
    """
    gc.disable()
    for name in (*RARELY_USED, *unneeded):
        package, _, member = name.rpartition(".")
        sys.modules[name] = _Postponed(name)
        if package:
            setattr(importlib.import_module(package), member, sys.modules[name])
    yield
    _list_own_modules_once()
    gc.freeze()
    gc.enable()


def trust_key(own: bytes) -> None:
    """Salt loads its key again for most requests, and cryptography would test the primes each time, for 40 ms."""
    from cryptography.hazmat.primitives import serialization

    load = serialization.load_pem_private_key

    def load_key(data: bytes, *arguments: Any, **options: Any) -> Any:
        if data == own:
            options["unsafe_skip_rsa_key_validation"] = True
        return load(data, *arguments, **options)

    serialization.load_pem_private_key = load_key


def _list_own_modules_once() -> None:
    """A master's worker makes a hundred loaders. Those with modules from anywhere but Salt itself still look afresh."""
    from salt.loader.lazy import LazyLoader

    list_modules = LazyLoader._refresh_file_mapping
    package = f"{sys.modules['salt'].__path__[0]}/"
    listings: dict[str, list[Any]] = {}

    def refresh(loader: Any) -> None:
        own = [folder for folder in loader.module_dirs if str(folder).startswith(package)]
        if any(_has_entries(folder) for folder in loader.module_dirs if folder not in own):
            list_modules(loader)
            return
        key = repr([own, loader.disabled, loader.static_modules, *map(loader.opts.get, LISTING_OPTIONS)])
        if key not in listings:
            list_modules(loader)
            listings[key] = [getattr(loader, name).copy() for name in LISTING_RESULTS]
        for name, result in zip(LISTING_RESULTS, listings[key]):
            setattr(loader, name, result.copy())

    LazyLoader._refresh_file_mapping = refresh


def _has_entries(folder: str) -> bool:
    try:
        return bool(os.listdir(folder))
    except OSError:
        return False
