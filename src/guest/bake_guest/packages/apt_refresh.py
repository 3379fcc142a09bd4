"""Says when an `apt-get update` depends on so little that one run can serve images that differ in all else."""

import hashlib
import os
import pwd
import re
from pathlib import Path
from typing import Optional

from bake_guest.packages.apt import LISTS
from bake_guest.packages.managers import PackageCommand

PLAIN_WORDS = {"update", "-q", "-qq", "-y"}
# Hooks, moved files and sources that are not on the network, any of which could read anything.
UNUSUAL = re.compile(rb"update(::|\s*{)|\bdir(::|\s)|#include|\b(file|copy|cdrom|mirror[\w+]*):", re.IGNORECASE)
# Such as a keyring that a source is signed by.
NAMED_FILE = re.compile(rb"(?<=[\s=,\"])/[^\s,\"\]]+")
# Its snapshot holds these, and would change them in an image where they differ.
WRITTEN = [Path("/tmp"), *LISTS.parents[:-1], LISTS]


def basis(command: PackageCommand) -> Optional[str]:
    """A hash of all that the command depends on in the image, or none if that is not known."""
    if command.manager != "apt-get" or not PLAIN_WORDS.issuperset(command.words[1:]) or any(LISTS.glob("*_*")):
        return None
    settings = {file: file.read_bytes() for file in Path("/etc/apt").rglob("*") if file.is_file()}
    text = b"\n".join(content for file, content in settings.items() if file.suffix not in (".gpg", ".asc"))
    if UNUSUAL.search(text) or any(folder.is_symlink() for folder in WRITTEN):
        return None
    named = [Path(os.fsdecode(name)) for name in NAMED_FILE.findall(text)]
    keyrings = Path("/usr/share/keyrings").glob("*")
    read = sorted({*settings, *named, *keyrings, Path("/usr/bin/apt-get"), Path("/var/lib/dpkg/arch")})
    facts = [
        [(file, _attributes(file), hashlib.sha256(file.read_bytes()).digest()) for file in read if file.is_file()],
        [(path, _attributes(path)) for path in (*WRITTEN, *sorted(LISTS.rglob("*"))) if _outlasts(path)],
        [user.pw_uid for user in pwd.getpwall() if user.pw_name == "_apt"],
    ]
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def _outlasts(path: Path) -> bool:
    """apt makes its lock and its own two folders alike, whether it finds them or not."""
    return path.exists() and not (path.parent == LISTS and path.name in ("lock", "partial", "auxfiles"))


def _attributes(path: Path) -> object:
    status = path.stat()
    return status.st_mode, status.st_uid, status.st_gid, [os.getxattr(path, name) for name in os.listxattr(path)]
