"""Quoting, and the checks that pillar values pass on their way into SQL."""

import difflib
from collections.abc import Collection, Mapping
from typing import Any

Options = Mapping[str, Any]


class Refused(Exception):
    """A failure whose message is fit to be a state's comment."""


def text(value: object, what: str) -> str:
    """YAML reads `no`, `010` and `1.10` as something else than was typed, so only strings pass."""
    if not isinstance(value, str):
        raise Refused(f"{what} must be text, not {type(value).__name__}: put it in quotes")
    if not value or "\0" in value:
        raise Refused(f"{what} must not be empty or hold a NUL character")
    return value


def flag(value: object, what: str) -> bool:
    if not isinstance(value, bool):
        raise Refused(f"{what} must be true or false")
    return value


def listed(value: object) -> list[Any]:
    """A list, or comma-separated text as Salt's own postgres states take."""
    return value if isinstance(value, list) else [item.strip() for item in text(value, "a list").split(",")]


def literal(value: object) -> str:
    return "'" + text(value, repr(value)).replace("'", "''") + "'"


def identifier(value: object) -> str:
    name = text(value, f"the name {value!r}")
    if len(name.encode()) > 63:
        raise Refused(f"PostgreSQL would cut the name {name!r} short: use at most 63 bytes")
    return '"' + name.replace('"', '""') + '"'


def check_known(given: Collection[object], known: Collection[str], what: str = "key") -> None:
    for word in given:
        if word not in known:
            close = difflib.get_close_matches(str(word), known, 1)
            hint = f"did you mean {close[0]}?" if close else f"use one of {', '.join(sorted(known))}"
            raise Refused(f"unknown {what} {word!r}: {hint}")
