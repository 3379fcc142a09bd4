"""What the host asks of one step. src/salt/protocol.ts is the other side."""

import json
import os
from typing import Optional, TypedDict

from bake_guest import paths


class Job(TypedDict):
    id: str
    mods: Optional[list[str]]  # None for a highstate
    saltenv: Optional[str]
    pillarenv: Optional[str]
    exclude: list[str]
    fileRoots: dict[str, list[str]]
    pillarRoots: dict[str, list[str]]
    pillarFiles: list[str]  # as SLS names
    pillar: list[str]  # YAML, lowest precedence first
    secrets: dict[str, str]
    grains: Optional[str]  # YAML
    keep: list[str]
    watch: list[str]  # the image's files whose reads are to be reported
    env: dict[str, str]
    lent: list[str]  # the names in `env` that are the host's
    certificates: str
    online: bool


def save(job: Job) -> None:
    """Keeps the job for a `salt-call` that a state runs."""
    with open(os.open(paths.JOB, os.O_WRONLY | os.O_CREAT, 0o600), "w", encoding="utf-8") as file:
        json.dump(job, file)


def load() -> Job:
    with open(paths.JOB, encoding="utf-8") as file:
        job: Job = json.load(file)
    return job
