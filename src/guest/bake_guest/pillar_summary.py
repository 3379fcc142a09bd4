"""What the host learns of the pillar: hashes to compare, and the values to mask in output."""

import hashlib
import re
from collections.abc import Iterator
from typing import Any

SENSITIVE_KEY = re.compile(r"pass(?!ive)|pwd|(^|_)pw$|secret|token|credential|priv(ate)?_?key|(api|access)_?key", re.I)
# Masking anything shorter would garble the output, and so show what the value is.
SHORTEST_PASSWORD = 4


def hashes(value: Any) -> dict[str, Any]:
    """A tree with a hash for every mapping and for each value in it. Order counts, as templates can see it."""
    if not isinstance(value, dict):
        return {"hash": _hash(value)}
    children = {key: hashes(child) for key, child in value.items()}
    node: dict[str, Any] = {"hash": _hash([(key, child["hash"]) for key, child in children.items()], "mapping")}
    # Salt's look-ups guess at the type of a key, so a mapping with other keys than text is read whole.
    if all(isinstance(key, str) for key in children):
        node["children"] = children
    return node


def passwords(pillar: dict[Any, Any]) -> list[str]:
    return sorted({text for text in _sensitive(pillar, False) if len(text) >= SHORTEST_PASSWORD})


def _hash(*values: Any) -> str:
    return hashlib.sha256(repr(values).encode(errors="backslashreplace")).hexdigest()


def _sensitive(value: Any, marked: bool) -> Iterator[str]:
    if isinstance(value, dict):
        for key, child in value.items():
            yield from _sensitive(child, marked or bool(SENSITIVE_KEY.search(str(key))))
    elif isinstance(value, list):
        for child in value:
            yield from _sensitive(child, marked)
    elif marked and isinstance(value, (str, int)) and not isinstance(value, bool):
        yield str(value)
