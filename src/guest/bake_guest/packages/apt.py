"""apt's settings for a build, and its share of the download cache. apt checks all that it is lent."""

import contextlib
import fcntl
import hashlib
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bake_guest import paths, trust
from bake_guest.packages.managers import PackageCommand

# Private to the container, because apt locks it.
ARCHIVES = Path(paths.WORK, "apt")
LISTS = Path("/var/lib/apt/lists")
KEPT_PACKAGES = Path(paths.CACHE, "apt-packages")
KEPT_LISTS = Path(paths.CACHE, "apt-lists")


SETTINGS = f"""
Dir::Cache::archives "{ARCHIVES}/";
Dir::Cache::pkgcache "";
Acquire::https::CAInfo "{trust.BUNDLE}";
Acquire::Languages "none";
Acquire::Retries "3";
Dpkg::Use-Pty "false";
Dpkg::Options:: "--force-unsafe-io";
"""


def configure() -> None:
    """apt takes half a second to index its lists. Builds with the same sources share that index, which apt checks."""
    (ARCHIVES / "partial").mkdir(parents=True, exist_ok=True)
    KEPT_LISTS.mkdir(exist_ok=True)
    index = f'Dir::Cache::srcpkgcache "{KEPT_LISTS / _sources_key()}.bin";'
    Path(paths.WORK, "apt.conf").write_text(SETTINGS + index)


def with_options(command: PackageCommand, args: Any) -> Any:
    """A refresh would throw the index away, even when no list has changed."""
    if command.manager == "apt-get" and command.refreshes and isinstance(args, list):
        return [*args, "-o", "pkgCacheFile::Generate=false"]
    return args


def lend_downloads(command: PackageCommand, environment: dict[str, str]) -> None:
    if not command.manager.startswith("apt"):
        return
    if command.refreshes:
        if LISTS.is_dir() and not any(LISTS.glob("*Release")):
            with _kept_lists() as kept:
                for file in kept.iterdir():
                    shutil.copy2(file, LISTS)
        return
    # Asking apt what it would fetch takes a moment, so only when some of it may be here.
    names = {file.name.partition("_")[0] for file in KEPT_PACKAGES.glob("*")}
    if not names.intersection(word.partition("=")[0] for word in command.words):
        return
    query = [*command.words, "--print-uris", "-o", "Acquire::ForceHash=sha256"]
    plan = subprocess.run(query, env=environment, capture_output=True, text=True, errors="replace", check=False).stdout
    for name, checksum in re.findall(r"^'\S+' ([^/\s]+) \d+ SHA256:(\w+)$", plan, re.MULTILINE):
        kept = KEPT_PACKAGES / f"{name}.{checksum}"
        if kept.is_file() and _checksum(kept) == checksum:
            (ARCHIVES / name).unlink(missing_ok=True)
            (ARCHIVES / name).symlink_to(kept)


def keep_downloads(command: PackageCommand) -> None:
    if not command.manager.startswith("apt"):
        return
    if command.refreshes:
        with _kept_lists() as kept:
            current = {file.name: file for file in LISTS.glob("*_*") if file.is_file() and not file.is_symlink()}
            for file in kept.iterdir():
                if file.name not in current or _stamp(file) != _stamp(current[file.name]):
                    file.unlink()
            # Release files go last: apt trusts the lists beside one.
            for name in sorted(current, key=lambda name: name.endswith("Release")):
                if not (kept / name).exists():
                    _keep(current[name], kept / name)
        return
    KEPT_PACKAGES.mkdir(exist_ok=True)
    for file in ARCHIVES.glob("*.deb"):
        if not file.is_symlink():
            _keep(file, KEPT_PACKAGES / f"{file.name}.{_checksum(file)}")
        file.unlink()


@contextlib.contextmanager
def _kept_lists() -> Iterator[Path]:
    """The lists of the image's own sources, locked against other builds."""
    folder = KEPT_LISTS / _sources_key()
    folder.mkdir(exist_ok=True)
    lock = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield folder
    finally:
        os.close(lock)


def _sources_key() -> str:
    sources = [Path("/etc/apt/sources.list"), *sorted(Path("/etc/apt/sources.list.d").glob("*"))]
    content = b"\0".join(file.read_bytes() for file in sources if file.is_file())
    return hashlib.sha256(os.uname().machine.encode() + content).hexdigest()


def _keep(file: Path, destination: Path) -> None:
    partial = Path(paths.CACHE, f"partial-{os.urandom(8).hex()}")
    shutil.copy2(file, partial)
    partial.rename(destination)


def _stamp(file: Path) -> tuple[int, int]:
    status = file.stat()
    return status.st_size, status.st_mtime_ns


def _checksum(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
