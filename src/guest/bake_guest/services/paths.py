"""Where the manager keeps things, and file access that treats a missing file as an empty one."""

from __future__ import annotations

import os

BOOTED = "/run/systemd/system"
GENERATED = "/run/systemd/generator"
SHARED_STATE = "/run/bake-services"
PRIVATE_STATE = f"/tmp/bake-services-{os.getuid()}"
# An image that runs as an ordinary user cannot write to /run.
STATE = SHARED_STATE if os.path.isdir(SHARED_STATE) or os.access("/run", os.W_OK) else PRIVATE_STATE
BUILD_MARK = f"{STATE}/building"
BOOTING = f"{STATE}/booting"
INIT_PID = f"{STATE}/init"
CONSOLE = f"{STATE}/console"
# Logs differ from run to run, so a build keeps them off the root, whose content enters cache keys.
BUILD_LOGS = "/.bake/work/service-logs"
SEARCH_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def building() -> bool:
    return os.path.exists(BUILD_MARK)


def log_file(name: str) -> str:
    return f"{BUILD_LOGS if building() else STATE}/{name}.log"


def read(path: str) -> str:
    try:
        with open(path, encoding="utf-8", errors="surrogateescape", newline="") as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError, ProcessLookupError):
        return ""


def write(path: str, text: str, mode: int = 0o644) -> None:
    """Replaces the file in one step, so that a reader never sees half of it."""
    partial = f"{os.path.dirname(path)}/.bake-{os.getpid()}"
    with open(partial, "w", encoding="utf-8", errors="surrogateescape", newline="") as file:
        file.write(text)
    os.chmod(partial, mode)
    os.replace(partial, path)


def remove(path: str) -> None:
    if os.path.lexists(path):
        os.unlink(path)


def listing(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


def overlaid(folders: list[str], suffix: str) -> list[str]:
    """Files in the order of their names; an earlier folder hides a later one's file of the same name."""
    found: dict[str, str] = {}
    for folder in folders:
        for name in listing(folder):
            if name.endswith(suffix):
                found.setdefault(name, f"{folder}/{name}")
    return [found[name] for name in sorted(found)]


def make_folder(path: str) -> None:
    """With its parents, readable by all whatever the caller's umask."""
    previous = os.umask(0o022)
    try:
        os.makedirs(path, exist_ok=True)
    finally:
        os.umask(previous)
