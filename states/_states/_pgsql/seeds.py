"""SQL files that run once in a database."""

import hashlib

from .cluster import Database
from .sql import identifier, literal

KEYS = ("source", "sql", "user")


def apply(database: Database, script: bytes, role: str | None, test: bool) -> bool:
    """Runs the script unless this database has had it. Returns whether it was new."""
    # A setting of the database records it: that commits with the rows, goes when they go, and adds no table.
    mark = f"salt.seed_{hashlib.sha256(script).hexdigest()[:32]}"
    found = database.row(
        f"SELECT current_setting({literal(mark)}, true) AS done, pg_get_userbyid(datdba) AS owner"
        " FROM pg_database WHERE datname = current_database()"
    )
    if found is None or found["done"]:
        return False
    if not test:
        before = f"SET ROLE {identifier(role or found['owner'])}"
        after = f"RESET ROLE; ALTER DATABASE {identifier(database.name)} SET {mark} = 'done'"
        database.psql(["--single-transaction", "-o", "/dev/null", "-c", before, "-f", "-", "-c", after], script)
    return True
