"""Making, starting and stopping the cluster."""

import os
import re
import shutil
import time
from pathlib import Path

from .cluster import Cluster, Database, run
from .sql import Refused

# postgres-server reads this folder.
BAKED_COPY = Path("/var/lib/postgresql-baked")


def same_locale(one: str, other: str) -> bool:
    return one.lower().replace("-", "") == other.lower().replace("-", "")


def made_with(cluster: Cluster, locale: str) -> bool:
    """Of a cluster whose postgresql.conf is still as initdb wrote it."""
    found = re.search(r"^lc_time = '?([^'\s]+)", (cluster.config / "postgresql.conf").read_text(), re.MULTILINE)
    return found is not None and same_locale(found[1], locale)


def create(cluster: Cluster, locale: str, encoding: str | None) -> None:
    if cluster.exists:
        run(["pg_dropcluster", cluster.version, "main"])
    # A locale that names a character set decides the encoding.
    encoding = encoding or (None if "." in locale else "UTF8")
    choices = [f"--locale={locale}", *([f"--encoding={encoding}"] if encoding else [])]
    run(["pg_createcluster", "--no-status", "--port=5432", *choices, cluster.version, "main"])


def check_settings(cluster: Cluster) -> None:
    """So that a running server is not stopped for settings that it could not start with."""
    run([cluster.program("postgres"), "-D", cluster.config, "-C", "port"], "postgres")


def start_by_hand(cluster: Cluster) -> None:
    run(["install", "-d", "-m", "2775", "-o", "postgres", "-g", "postgres", "/run/postgresql"])
    # An image that is cut short is thrown away, so nothing needs to be flushed on the way.
    options = "-c fsync=off -c full_page_writes=off"
    run([cluster.program("pg_ctl"), "start", "-W", "-D", cluster.config, "-l", cluster.log, "-o", options], "postgres")


def stop_by_hand(cluster: Cluster) -> None:
    run([cluster.program("pg_ctl"), "stop", "-W", "-m", "fast", "-D", cluster.data], "postgres")
    deadline = time.monotonic() + 300
    while (cluster.data / "postmaster.pid").exists():
        if time.monotonic() > deadline:
            raise _with_log(cluster, "did not stop")
        time.sleep(0.005)


def wait_until_ready(cluster: Cluster) -> None:
    """Needed with the service too: Debian's unit reports success when the server fails."""
    started = time.monotonic()
    seen_alive = False
    while time.monotonic() - started < (600 if seen_alive else 15):
        if cluster.address():
            seen_alive = True
            if (cluster.data / "postmaster.pid").read_text().split()[-1] in ("ready", "standby"):
                return
        elif seen_alive:
            break
        # pg_ctl's own wait looks every 100 ms, which is longer than a start takes.
        time.sleep(0.005)
    raise _with_log(cluster, "did not start")


def _with_log(cluster: Cluster, what: str) -> Refused:
    lines = cluster.log.read_text(errors="replace").splitlines()[-8:] if cluster.log.exists() else []
    return Refused("\n".join([f"PostgreSQL {what}. {cluster.log} ends:", *lines]))


def make_tablespace_folder(folder: str) -> None:
    if os.path.isdir(folder) and any(not name.startswith(("PG_", "lost+found")) for name in os.listdir(folder)):
        raise Refused(f"{folder} holds other files: give the tablespace a directory of its own")
    run(["install", "-d", "-m", "700", "-o", "postgres", "-g", "postgres", "--", folder])


def reload_access_rules(cluster: Cluster) -> None:
    """A server that is told to reload bad rules only logs it, so ask first."""
    database = Database(cluster)
    if bad := database.row("SELECT line_number, error FROM pg_hba_file_rules WHERE error IS NOT NULL"):
        raise Refused(f"line {bad['line_number']} of pg_hba.conf: {bad['error']}")
    database.execute(["SELECT pg_reload_conf()"])


def link_baked_copy(cluster: Cluster) -> None:
    """Gives the stopped cluster's files a second name that no volume hides. Hard links cost a layer nothing."""
    shutil.rmtree(BAKED_COPY, ignore_errors=True)
    BAKED_COPY.mkdir()
    BAKED_COPY.chmod(0o755)
    tablespaces = [os.readlink(link) for link in sorted((cluster.data / "pg_tblspc").iterdir())]
    run(["cp", "-al", "--", cluster.data, BAKED_COPY / "data"])
    for number, folder in enumerate(tablespaces):
        run(["cp", "-al", "--", f"{folder}/.", BAKED_COPY / f"tablespace-{number}"])
        (BAKED_COPY / f"tablespace-{number}.home").symlink_to(folder)
