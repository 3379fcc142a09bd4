"""A `service: ID` requisite that matches no service state means the one state with that ID.

In `bake_image` mode a formula may start its daemon with another kind of state, and leave its requisites as they were.
"""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any, Callable

import salt.state

from bake_guest.hooks.wrap import Function, around

REQUISITES = ("require", "watch", "prereq", "onchanges", "onfail", "listen", "use")
KEYWORDS = {name + suffix for name in REQUISITES for suffix in ("", "_in", "_any", "_all")}


def install(note: Callable[[str], None]) -> None:
    @around(salt.state.State, "call_high")
    def call_high(original: Function, state: Any, high: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(high, dict):
            _redirect(high, note)
        return original(state, high, *args, **kwargs)


def _states(body: Any) -> dict[str, list[Any]]:
    """An ID's arguments by state module. Malformed data is left for Salt to report."""
    items = body.items() if isinstance(body, dict) else ()
    return {kind: arguments for kind, arguments in items if isinstance(arguments, list) and not kind.startswith("__")}


def _declarations(high: dict[Any, Any]) -> Iterator[tuple[Any, str, dict[Any, Any]]]:
    """Each state as its ID, its module and its arguments, those under `extend` included."""
    for part in (high, *high.get("__extend__", [])):
        for identifier, body in part.items():
            for kind, arguments in _states(body).items():
                yield identifier, kind, {}
                yield from ((identifier, kind, each) for each in arguments if isinstance(each, dict))


def _service_names(high: dict[Any, Any]) -> set[str]:
    names: set[str] = set()
    for identifier, kind, argument in _declarations(high):
        if kind == "service":
            listed = argument.get("names")
            for name in (identifier, argument.get("name", identifier), *(listed if isinstance(listed, list) else ())):
                names.update(map(str, name if isinstance(name, dict) else [name]))
    return names


def _redirect(high: dict[Any, Any], note: Callable[[str], None]) -> None:
    services = _service_names(high)
    for _, _, argument in _declarations(high):
        for keyword in KEYWORDS.intersection(argument):
            requisites = argument[keyword]
            for requisite in requisites if isinstance(requisites, list) else [requisites]:
                target = requisite.get("service") if isinstance(requisite, dict) else None
                if not isinstance(target, str) or target in services:
                    continue
                kinds = list(_states(high.get(target)))
                if len(kinds) == 1 and not any(fnmatchcase(name, target) for name in services):
                    requisite[kinds[0]] = requisite.pop("service")
                    note(f"the requisite `service: {target}` matches no service, so it means `{kinds[0]}: {target}`")
