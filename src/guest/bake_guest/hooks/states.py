"""Watches Salt run states: reports each, and learns what the layer filter and the cache need to know."""

import os
import time
from typing import Any

import salt.state

from bake_guest.channel import Channel
from bake_guest.hooks.wrap import Function, around
from bake_guest.job import Job
from bake_guest.services import build as services
from bake_guest.trust import Trust

PACKAGE_STATES = ("pkg", "pkgrepo", "debconf")
LATEST = ("latest", "uptodate")
REMOTE_SCHEMES = ("http://", "https://", "ftp://", "s3://")
# These name a path without putting a file there.
NOT_MANAGING = ("absent", "missing", "exists", "run", "script", "wait", "call", "mod_watch")
CONTENT_ARGUMENTS = ("source", "sources", "contents", "contents_pillar", "contents_grains")


class StateWatcher:
    def __init__(self, channel: Channel, job: Job, trust: Trust) -> None:
        self.managed: set[str] = set()
        self._written: set[str] = set()
        self.asks_for_latest = False
        self._channel = channel
        self._job = job
        self._trust = trust
        self._to_exclude = [{kind: name} for name in job["exclude"] for kind in ("id", "sls")]
        around(salt.state.State, "call")(self._call)
        around(salt.state.State, "call_high")(self._call_high)
        around(salt.state.BaseHighState, "render_state")(self._render)

    def keeps(self, path: str) -> bool:
        """Whether a key there is the user's own: not when a state sets only its owner or mode."""
        return path in self._written or any(f"{path}/".startswith(f"{kept.rstrip('/')}/") for kept in self._job["keep"])

    def _call_high(self, original: Function, state: Any, high: Any, *args: Any, **kwargs: Any) -> Any:
        # Only from the step's own run, not from one that a state starts.
        if self._to_exclude:
            high.setdefault("__exclude__", []).extend(self._to_exclude)
            self._to_exclude = []
        return original(state, high, *args, **kwargs)

    def _render(self, original: Function, highstate: Any, sls: str, *args: Any, **kwargs: Any) -> Any:
        states, errors = original(highstate, sls, *args, **kwargs)
        if not states and not errors and sls in (self._job["mods"] or [sls]) and sls != "virtual_init":
            self._channel.note(f"{sls} renders to no states")
        return states, errors

    def _call(self, original: Function, state: Any, low: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        self._trust.refresh()
        if low["state"] not in PACKAGE_STATES:
            for note in services.start_queued():
                self._channel.note(note)
        if low.get("__prereq__"):
            return original(state, low, *args, **kwargs)
        name = {
            "id": str(low.get("__id__")),
            "sls": str(low.get("__sls__")),
            "function": f"{low['state']}.{low['fun']}",
        }
        self._channel.send("state-start", **name)
        started = time.monotonic()
        result = original(state, low, *args, **kwargs)
        outcome = "failed" if result["result"] is False else "changed" if result.get("changes") else "unchanged"
        self._channel.send(
            "state-end", **name, outcome=outcome, milliseconds=round((time.monotonic() - started) * 1000)
        )
        warnings = result.get("warnings") or []
        for warning in [warnings] if isinstance(warnings, str) else warnings:
            self._channel.note(f"{name['id']}: {warning}")
        self.asks_for_latest |= _asks_for_latest(low)
        if low["fun"] not in NOT_MANAGING:
            named = _real_paths([low["name"], *(result.get("changes", {}) if low["fun"] == "recurse" else ())])
            self.managed |= named
            if _gives_content(low):
                self._written |= named
        return result


def _real_paths(names: list[Any]) -> set[str]:
    """Each absolute path with the links above it followed, and then with its own followed too."""
    found: set[str] = set()
    for name in names:
        if isinstance(name, str) and name.startswith("/"):
            folder, file = os.path.split(name.rstrip("/"))
            found.update((os.path.join(os.path.realpath(folder), file), os.path.realpath(name)))
    return found


def _gives_content(low: dict[str, Any]) -> bool:
    if low["state"] in ("acl", "selinux") or (low["state"], low["fun"]) == ("file", "touch"):
        return False
    is_managed_file = (low["state"], low["fun"]) == ("file", "managed")
    return not is_managed_file or any(low.get(argument) is not None for argument in CONTENT_ARGUMENTS)


def _asks_for_latest(low: dict[str, Any]) -> bool:
    if low["fun"] in LATEST or low.get("version") == "latest" or low.get("upgrade"):
        return True
    sources = repr([low.get("source"), low.get("sources"), low["name"] if low["fun"] == "script" else None])
    checksum = str(low.get("source_hash") or "")
    return any(scheme in sources for scheme in REMOTE_SCHEMES) and (not checksum or checksum.startswith(REMOTE_SCHEMES))
