"""What must be in place before Salt is imported."""

import ctypes.util
import importlib
import os
import sys
import warnings
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, Optional

from bake_guest import paths

# Salt imports these at start-up, for a third of its time, and a masterless run rarely calls them.
DEFERRED = ("salt.channel.client", "salt.client", "salt.crypt", "salt.utils.http", "salt.utils.event", "salt.minion")


class DeferredModule(ModuleType):
    """Stands in for a module until one of its names is needed."""

    in_use = False

    def __getattr__(self, name: str) -> Any:
        # An import from within a package asks for its path. So does the making of the stand-in, which needs none.
        if name.startswith("__") and not (name == "__path__" and self.in_use):
            raise AttributeError(name)
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]
        return getattr(importlib.import_module(self.__name__), name)


class Deferrer:
    """An import finder that answers the first import of each deferred module with a stand-in."""

    def __init__(self) -> None:
        self._waiting = set(DEFERRED)

    def find_spec(self, name: str, _path: Any, _target: Any = None) -> Optional[ModuleSpec]:
        if name not in self._waiting:
            return None
        self._waiting.remove(name)
        return ModuleSpec(name, self)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return DeferredModule(spec.name)

    def exec_module(self, module: DeferredModule) -> None:
        module.in_use = True


def prepare_imports() -> None:
    warnings.simplefilter("ignore")
    # Salt syncs each file that it caches. Nothing of a build has to outlast a crash until the host stores it.
    os.fsync = lambda fd: None
    find_library = ctypes.util.find_library
    # The stock search asks the image's ldconfig, which knows another libcrypto or none.
    bundled = {"crypto": f"{paths.RUNTIME}/lib/libcrypto.so.3"}
    ctypes.util.find_library = lambda name: bundled.get(name) or find_library(name)
    sys.meta_path.insert(0, Deferrer())
