"""salt-syndicd [ARGUMENT...]: salt-syndic, with a way around a fault of Salt 3008.4."""

from __future__ import annotations

import sys

import salt.scripts
import salt.utils.asynchronous


def main(arguments: list[str]) -> None:
    # After a blocking request, Salt takes its own sending task for an orphan and cancels it. The syndic's second
    # request to its master then never returns.
    salt.utils.asynchronous.SyncWrapper._task_is_orphan = lambda *_: False
    sys.argv = ["salt-syndic", *arguments]
    salt.scripts.salt_syndic()
