"""Records which parts of the pillar a step reads."""

import copy
import threading
from typing import Any

import salt.utils.data
import salt.utils.yamldumper
import salt.version
import yaml
from salt.loader.lazy import LazyLoader
from salt.utils.context import NamespacedDictWrapper

from bake_guest.hooks import reads
from bake_guest.hooks.wrap import Function, around


class _Lookup(threading.local):
    """The path that `pillar.get` or `config.get` is following, which is narrower than its first key."""

    path: tuple[str, ...] = ()


_lookup = _Lookup()


class TrackedPillar(dict[Any, Any]):
    """The pillar's root. Its methods are wrapped below."""

    def __bool__(self) -> bool:
        return True  # It always holds `bake_image`.

    def __deepcopy__(self, memo: Any) -> "TrackedPillar":
        return TrackedPillar(copy.deepcopy(list(dict.items(self)), memo))

    def __copy__(self) -> "TrackedPillar":
        return TrackedPillar(dict.items(self))

    def __reduce_ex__(self, _protocol: Any) -> Any:
        return dict, (list(self.items()),)


def _read_key(original: Function, pillar: TrackedPillar, key: Any, *args: Any) -> Any:
    if not isinstance(key, str):
        reads.record("pillar")
    else:
        reads.record("pillar", *(_lookup.path if _lookup.path[:1] == (key,) else (key,)))
    return original(pillar, key, *args)


def _read_all(original: Function, *args: Any) -> Any:
    reads.record("pillar")
    return original(*args)


def _untracked(original: Function, *args: Any, **kwargs: Any) -> Any:
    with reads.untracked():
        return original(*args, **kwargs)


def install() -> None:
    for name in "__getitem__ __contains__ get pop setdefault".split():
        around(TrackedPillar, name)(_read_key)
    for name in "__iter__ __reversed__ __len__ __eq__ __ne__ __repr__ __or__ __ror__ keys values items copy".split():
        around(TrackedPillar, name)(_read_all)

    for dumper in (yaml.SafeDumper, yaml.Dumper, *vars(salt.utils.yamldumper).values()):
        if hasattr(dumper, "yaml_representers"):
            dumper.add_representer(TrackedPillar, yaml.representer.SafeRepresenter.represent_dict)

    # Salt copies the pillar for each loader. The copies are tracked too, so making one is no read.
    around(LazyLoader, "__init__")(_untracked)
    # Nor is asking whether a copy is empty, which would otherwise count its keys.
    NamespacedDictWrapper.__bool__ = lambda wrapper: bool(wrapper._dict())
    if salt.version.__version_info__[0] >= 3008:
        from salt.utils import optsdict

        optsdict.DictProxy.__bool__ = lambda proxy: bool(proxy._target)
        optsdict.OptsDict.__bool__ = lambda opts: "id" in opts or len(opts) > 0
        around(optsdict.DictProxy, "__init__")(_untracked)
        around(optsdict.DictProxy, "_ensure_copied")(_untracked)

    @around(salt.utils.data, "traverse_dict_and_list")
    def traverse(original: Function, data: Any, key: Any, default: Any = None, delimiter: str = ":") -> Any:
        outer = _lookup.path
        _lookup.path = tuple(key.split(delimiter)) if isinstance(key, str) else ()
        try:
            return original(data, key, default, delimiter)
        finally:
            _lookup.path = outer
