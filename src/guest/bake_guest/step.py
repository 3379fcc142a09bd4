"""One step, from the host's job to its result."""

import logging
import os
from typing import Any

from salt.exceptions import SaltException

from bake_guest import identity, job, minion, name_service, pillar_summary
from bake_guest.channel import Channel
from bake_guest.failures import failed_states
from bake_guest.hooks import commands, reads, shared
from bake_guest.hooks.image_reads import ImageWatch
from bake_guest.hooks.states import StateWatcher
from bake_guest.packages.cache import CommandCache
from bake_guest.services import build as services
from bake_guest.trust import Trust


class LoaderErrors(logging.Handler):
    """Salt only logs a custom module or grain that fails to load."""

    def __init__(self, channel: Channel) -> None:
        super().__init__(logging.ERROR)
        self._channel = channel

    def emit(self, record: logging.LogRecord) -> None:
        if record.name.startswith("salt.loader"):
            cause = f" {record.exc_info[1]!r}" if record.exc_info else ""
            self._channel.note(record.getMessage().strip() + cause)


def run(channel: Channel, task: job.Job, watch: ImageWatch) -> None:
    os.environ.clear()
    os.environ.update(task["env"])
    os.umask(0o022)
    job.save(task)
    logging.root.handlers = [LoaderErrors(channel)]
    logging.disable(logging.WARNING)

    trust = Trust(task["certificates"])
    trust.refresh()
    lent_files = name_service.lend()
    services.begin()
    identity.restore()
    shared.install(task, channel.note)
    package_commands = CommandCache(channel, task, watch)

    opts = minion.configure(task)
    minion.sync_custom_modules(opts, task)
    minion.load_grains_and_pillar(opts)
    with reads.untracked():
        pillar = dict(opts["pillar"])
    channel.send("passwords", values=pillar_summary.passwords(pillar))
    if "_errors" in pillar:
        channel.ask("failed", errors=pillar["_errors"], states=[])
        return
    watch.collect()
    # The host may only want to know whether the pillar that this step reads has changed.
    channel.ask("pillar", hashes=pillar_summary.hashes(pillar), reads=reads.recorded())

    commands.install(package_commands)
    watcher = StateWatcher(channel, task, trust)
    try:
        results: Any = minion.apply(opts, task)
    except SaltException as error:
        results = [str(error)]
    if not isinstance(results, dict):
        channel.ask("failed", errors=results if isinstance(results, list) else [results], states=[])
        return
    failures = failed_states(results)
    if failures:
        channel.ask("failed", errors=[], states=failures)
        return

    omit = services.end()
    omit += [str(file.path) for file in lent_files if file.take_back()]
    stripped = identity.strip(watcher.keeps)
    watch.collect()
    channel.send(
        "done",
        reads=reads.recorded(),
        managed=sorted(watcher.managed),
        omit=omit + stripped.omit,
        firstStart=stripped.first_start,
        keyMaterial=stripped.key_material,
        asksForLatest=watcher.asks_for_latest or package_commands.upgraded,
        usesPackages=package_commands.used,
    )
