"""Debian's cluster `main`: where it lives, and how to run programs and SQL on it."""

import json
import os
import pwd
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .sql import Refused

# Keeps password verifiers out of the server's log, and literals plain whatever the site has configured.
_SESSION = "-c log_statement=none -c log_min_error_statement=panic -c log_min_duration_statement=-1"
_SESSION += " -c standard_conforming_strings=on -c client_min_messages=error"


class Unreachable(Refused):
    """The cluster or database is not there, which a test run expects of what it has not made."""


def run(argv: Sequence[str | Path], user: str = "root", stdin: bytes = b"", env: Mapping[str, str] = {}) -> str:
    # Not Salt's cmd.run: its `runas` starts a login shell and a Python for every command.
    account = pwd.getpwnam(user)
    environment = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "LC_ALL": "C.UTF-8", **env}
    done = subprocess.run(
        [str(word).encode() for word in argv],
        input=stdin,
        capture_output=True,
        cwd="/",
        env={name.encode(): value.encode() for name, value in environment.items()},
        user=account.pw_uid,
        group=account.pw_gid,
        extra_groups=os.getgrouplist(user, account.pw_gid),
        check=False,
    )
    if done.returncode != 0:
        raise Refused((done.stderr or done.stdout).decode(errors="replace").strip())
    return done.stdout.decode(errors="replace")


@dataclass(frozen=True)
class Cluster:
    version: str

    @staticmethod
    def find(version: object) -> "Cluster":
        """That of the version asked for, else of the newest that has a cluster, else of the newest installed."""
        installed = [path.parts[4] for path in Path("/usr/lib/postgresql").glob(f"{version or '*'}/bin/postgres")]
        if not installed:
            raise Unreachable("PostgreSQL is not installed")
        return max(map(Cluster, installed), key=lambda cluster: (cluster.exists, float(cluster.version)))

    @property
    def config(self) -> Path:
        return Path("/etc/postgresql", self.version, "main")

    @property
    def data(self) -> Path:
        return Path("/var/lib/postgresql", self.version, "main")

    @property
    def log(self) -> Path:
        return Path(f"/var/log/postgresql/postgresql-{self.version}-main.log")

    @property
    def unit(self) -> str:
        return f"postgresql@{self.version}-main"

    @property
    def exists(self) -> bool:
        return (self.config / "postgresql.conf").exists()

    def program(self, name: str) -> Path:
        # The programs in /usr/bin are Perl wrappers, several times slower to start.
        return Path("/usr/lib/postgresql", self.version, "bin", name)

    def address(self) -> tuple[str, str] | None:
        """The running server's socket folder and port."""
        try:
            pid, _, _, port, folder = (self.data / "postmaster.pid").read_text().splitlines()[:5]
            return (folder, port) if Path("/proc", pid, "comm").read_text() == "postgres\n" else None
        except (OSError, ValueError):
            return None


@dataclass(frozen=True)
class Database:
    """A database, as the superuser."""

    cluster: Cluster
    name: str = "postgres"

    def psql(self, arguments: Sequence[str], stdin: bytes, settings: str = "") -> str:
        address = self.cluster.address()
        if not address:
            raise Unreachable("PostgreSQL is not running")
        # As an argument, a name with "=" would be read as a connection string.
        env = {"PGDATABASE": self.name, "PGHOST": address[0], "PGPORT": address[1], "PGCLIENTENCODING": "UTF8"}
        argv = [str(self.cluster.program("psql")), "-XqAtw", "-v", "ON_ERROR_STOP=1", *arguments]
        try:
            return run(argv, "postgres", stdin, {**env, "PGOPTIONS": f"{_SESSION} {settings}"})
        except Refused as error:
            raise (Unreachable(error) if "connection to server" in str(error) else error) from None

    def execute(self, statements: Sequence[str]) -> str:
        # With this path, nothing that a database's owner defines can stand in for a built-in.
        return self.psql([], "".join(f"{line};\n" for line in statements).encode(), "-c search_path=pg_catalog")

    def row(self, query: str) -> dict[str, Any] | None:
        found = self.execute([f"SELECT row_to_json(found) FROM ({query}) found LIMIT 1"])
        return dict(json.loads(found)) if found.strip() else None
