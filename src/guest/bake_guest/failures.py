"""Judges Salt's results, since its exit status can be 0 when a state has failed."""

from typing import Any


def failed_states(results: dict[str, Any]) -> list[dict[str, Any]]:
    in_order = sorted(results.items(), key=lambda item: item[1].get("__run_num__", 0))
    return [_describe(tag, result) for tag, result in in_order if result.get("result") is False]


def _describe(tag: str, result: dict[str, Any]) -> dict[str, Any]:
    module, identifier, *_, function = tag.split("_|-")
    changes = result["changes"] if isinstance(result.get("changes"), dict) else {}
    comment = result.get("comment", "")
    return {
        "id": identifier,
        "sls": str(result.get("__sls__") or "top file"),
        "function": f"{module}.{function}",
        "comment": "\n".join(map(str, comment)) if isinstance(comment, list) else str(comment),
        **{stream: str(changes[stream]) for stream in ("retcode", "stdout", "stderr") if changes.get(stream)},
    }
