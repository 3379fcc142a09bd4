"""Runs whenever the Python of Salt's virtual environment starts."""

import contextlib
import importlib
import sys

# Debian's own modules come after the environment's.
sys.path.append("/usr/lib/python3/dist-packages")

_invalidate_caches = importlib.invalidate_caches


def _invalidate_caches_from_any_thread() -> None:
    """
    A worker of Salt 3008 loads modules on two threads as it starts. In Python 3.11, both may delete the same entry of
    the import cache here, and the KeyError leaves that worker broken for good. The other thread finishes the work.
    """
    with contextlib.suppress(KeyError):
        _invalidate_caches()


importlib.invalidate_caches = _invalidate_caches_from_any_thread
