"""The hooks that the step's own Salt and a child `salt-call` both need."""

from typing import Callable

from bake_guest import adapters
from bake_guest.hooks import file_reads, grains, loader, pillar, pillar_reads, templates, yaml_errors
from bake_guest.job import Job


def install(job: Job, note: Callable[[str], None]) -> None:
    loader.install()
    grains.install()
    templates.install()
    yaml_errors.install()
    file_reads.install()
    pillar_reads.install()
    pillar.install(job)
    adapters.install(note)
