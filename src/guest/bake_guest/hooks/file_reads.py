"""Records which sources a step reads: files, misses and listings."""

import builtins
import fnmatch
import io
import os
import re
import subprocess
import sys
from types import FrameType, SimpleNamespace
from typing import Any, Optional

import jinja2
import salt.fileclient
import salt.fileserver
import salt.state
import salt.utils.url

from bake_guest.hooks import reads
from bake_guest.hooks.wrap import Function, around

LISTINGS = ("file_list", "dir_list", "symlink_list", "file_list_emptydirs")

# These list the whole tree, and then look only at the sources in one of their variables.
NARROW_READERS = {
    ("file.py", "source_list"): "source",
    ("file.py", "_filter_recurse_sources"): "source_list",
    ("fileclient.py", "cache_dir"): "path",
}
# What a listing passes through on its way from a reader to the file server.
RELAYS = ("wrap.py", "file_reads.py", "cp.py", "lazy.py", "context.py")


class StateNames(list[str]):
    """Every SLS of an environment. It counts as read only as far as a pattern is matched against it."""

    environment = "base"


def install() -> None:
    @around(salt.fileserver.FSChan, "send")
    def serve(original: Function, channel: Any, load: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        command, environment = load.get("cmd", "").lstrip("_"), str(load.get("saltenv", "base"))
        if command in LISTINGS:
            for prefix in [load["prefix"].strip("/")] if load.get("prefix") else _prefixes_wanted(sys._getframe()):
                reads.record("listing", environment, prefix)
        elif "path" in load:
            reads.record("file", environment, os.path.normpath(salt.utils.url.parse(load["path"])[0].lstrip("|")))
        with reads.untracked():
            return original(channel, load, *args, **kwargs)

    @around(salt.fileserver.FSChan, "__init__")
    def start(original: Function, *args: Any, **kwargs: Any) -> None:
        with reads.untracked():
            original(*args, **kwargs)

    _track_state_names()
    _track_direct_reads()


def _prefixes_wanted(frame: Optional[FrameType]) -> list[str]:
    while frame:
        file, function = os.path.basename(frame.f_code.co_filename), frame.f_code.co_name
        variable = NARROW_READERS.get((file, function))
        if variable and variable in frame.f_locals:
            sources = frame.f_locals[variable]
            entries = [sources] if isinstance(sources, str) else sources
            names = [next(iter(entry)) if isinstance(entry, dict) else entry for entry in entries]
            return [salt.utils.url.parse(str(name))[0].strip("/") for name in names]
        if file not in RELAYS and function not in (*LISTINGS, "_channel_send"):
            break
        frame = frame.f_back
    return [""]


def _track_state_names() -> None:
    @around(salt.fileclient.Client, "list_states")
    def list_states(original: Function, client: Any, saltenv: str) -> Any:
        if sys._getframe(2).f_code.co_filename != salt.state.__file__:
            return original(client, saltenv)
        with reads.untracked():
            names = StateNames(original(client, saltenv))
        names.environment = saltenv
        return names

    def match(names: Any, pattern: str) -> list[str]:
        if isinstance(names, StateNames):
            stem, *glob = re.split(r"[*?\[]", pattern.replace(".", "/"), maxsplit=1)
            if glob:
                reads.record("listing", names.environment, stem)
            else:
                reads.record("file", names.environment, f"{stem}.sls")
                reads.record("file", names.environment, f"{stem}/init.sls")
        return fnmatch.filter(names, pattern)

    salt.state.fnmatch = SimpleNamespace(**{**vars(fnmatch), "filter": match})


def _track_direct_reads() -> None:
    def with_path(original: Function, *args: Any, **kwargs: Any) -> Any:
        if args and isinstance(args[0], (str, bytes, os.PathLike)):
            reads.record_direct_read(os.fsdecode(args[0]))
        return original(*args, **kwargs)

    for owner, names in ((builtins, "open"), (io, "open"), (os, "listdir scandir"), (os.path, "exists isfile isdir")):
        for name in names.split():
            around(owner, name)(with_path)

    @around(subprocess.Popen, "__init__")
    def spawn(original: Function, process: Any, *args: Any, **kwargs: Any) -> None:
        reads.record_direct_read(repr((args, kwargs)))
        original(process, *args, **kwargs)

    @around(jinja2.Template, "render")
    def render(original: Function, *args: Any, **kwargs: Any) -> Any:
        text = original(*args, **kwargs)
        reads.record_direct_read(text)
        return text
