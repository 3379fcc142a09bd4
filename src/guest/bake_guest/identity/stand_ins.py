"""The store's own copy of each identity, which later steps use in place of the one that the image lacks.

It is made once and never changes, because its bytes enter the keys of cached commands.
"""

import contextlib
import json
import os
import tempfile
from pathlib import Path

from .kinds import Kind, read_identity
from .wrapper import Wanted

_FOLDER = Path("/.bake/cache/identity-v1")
# 2000-01-01. Some programs take a time of zero for a missing file.
_MTIME = 946_684_800


def _record(kind: Kind) -> Path:
    return _FOLDER / f"{kind.path.strip('/').replace('/', '_')}.json"


def exists(kind: Kind) -> bool:
    return _record(kind).exists()


def save(kind: Kind) -> None:
    """Adopts the container's files, if they are complete. Of two builds at once, the first wins."""
    if exists(kind):
        return
    files = {path: content.hex() for path in kind.files if (content := read_identity(path))}
    if len(files) < len(kind.files):
        return
    _FOLDER.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=_FOLDER) as draft:
        json.dump(files, draft)
        draft.flush()
        os.fsync(draft.fileno())
        with contextlib.suppress(FileExistsError):
            os.link(draft.name, _record(kind))


def put_back(wanted: Wanted) -> None:
    for path, content in json.loads(_record(wanted.kind).read_text()).items():
        private = path == wanted.kind.path
        Path(path).write_bytes(bytes.fromhex(content))
        os.chown(path, *((wanted.uid, wanted.gid) if private else (0, 0)))
        os.chmod(path, wanted.mode if private else 0o644)
        os.utime(path, (_MTIME, _MTIME))
