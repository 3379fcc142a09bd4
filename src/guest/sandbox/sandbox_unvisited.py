"""Keeps walks away from the files whose use the main command watches for: a `stat` of one would count as a use."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable

from bake_guest.hooks.name_cache import NameCache
from sandbox_scan import Tree, walk

# Unlike any real file's.
OTHER_STATUS = os.stat_result((0,) * 10)


class Unvisited:
    """A file that nothing has looked up has not changed, so a walk can leave it out."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._started = time.time_ns()
        # Each one's inode number, once a walk has met it.
        self._inodes: dict[bytes, int | None] = dict.fromkeys(path.encode("latin1") for path in paths)
        self._names = NameCache(self._inodes)

    def walk(self, thorough: bool = False) -> tuple[Tree, Tree]:
        """The tree without those files; and, as they were at first, the ones that it no longer leaves out."""
        waiting, self._inodes = self._inodes, {}
        same: set[bytes] = set()

        def leave_out(child: os.DirEntry[bytes]) -> bool:
            path = child.path
            if path not in waiting or not child.is_file(follow_symlinks=False):
                return False
            if waiting[path] in (None, child.inode()):
                same.add(path)
                if not thorough and self._names.is_unused(path):
                    self._inodes[path] = child.inode()
            return path in self._inodes

        tree = walk(leave_out)
        visited = [path for path, inode in waiting.items() if inode is not None and path not in self._inodes]
        unchanged = {path for path in visited if path in same and tree[path].st_ctime_ns < self._started}
        return tree, {path: tree[path] if path in unchanged else OTHER_STATUS for path in visited}
