"""The states behind salt://postgres.

Salt's own postgres states put names into SQL unquoted and start several programs for each object. These read their
arguments from pillar `postgres` themselves, so that no password passes through a template or a compiled state.
"""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from _pgsql import config, objects, privileges, seeds, server, sql
from _pgsql.cluster import Cluster, Database, Unreachable

if TYPE_CHECKING:
    # Salt's loader sets these.
    __opts__: dict[str, Any] = {}
    __pillar__: dict[str, Any] = {}
    __salt__: dict[str, Callable[..., Any]] = {}
    __context__: dict[str, Any] = {}
    __env__ = "base"

_JUST_STARTED = "pgsql.just_started"
_Changes = dict[str, object]
_Result = dict[str, object]


def _settings() -> sql.Options:
    return __pillar__.get("postgres") or {}


def _state(name: str, place: str, work: Callable[[Cluster], _Changes]) -> _Result:
    result: bool | None
    try:
        changes = work(Cluster.find(_settings().get("version")))
        result = None if changes and __opts__["test"] else True
        comment = {None: "Would change", True: "Done" if changes else "Already as asked"}[result]
    except sql.Refused as error:
        pending = __opts__["test"] and isinstance(error, Unreachable)
        changes, result, comment = {}, None if pending else False, f"{place}: {error}"
    return {"name": name, "result": result, "changes": changes, "comment": comment}


def _write(cluster: Cluster, files: dict[str, str]) -> _Changes:
    changes: _Changes = {}
    for name, lines in files.items():
        path, content = cluster.config / name, (config.HEADER + lines).encode()
        if path.exists() and path.read_bytes() == content:
            continue
        # No diff: a setting or a rule can hold a password.
        changes[str(path)] = "written"
        if not __opts__["test"]:
            path.write_bytes(content)
            shutil.chown(path, "postgres", "postgres")
            path.chmod(0o640 if name.startswith("pg_") else 0o644)
    return changes


def created(name: str, provisional_while: str) -> _Result:
    """The cluster exists. While the file `provisional_while` does, a cluster that never ran may be made anew."""

    def work(cluster: Cluster) -> _Changes:
        wanted = _settings().get("cluster") or {}
        sql.check_known(wanted, ("locale", "encoding"))
        locale = sql.text(wanted.get("locale") or "C.UTF-8", "locale")
        encoding = sql.text(wanted["encoding"], "encoding") if wanted.get("encoding") else None
        if cluster.exists:
            if not Path(provisional_while).exists() or (cluster.data / "postmaster.opts").exists():
                return {}
            utf8 = server.same_locale(locale.rpartition(".")[2], "UTF8")
            if utf8 and server.same_locale(encoding or "UTF8", "UTF8") and server.made_with(cluster, locale):
                return {}
        if not __opts__["test"]:
            server.create(cluster, locale, encoding)
        return {"created": f"{cluster.version}/main", "locale": locale}

    return _state(name, "postgres:cluster", work)


def matches(name: str) -> _Result:
    """The running cluster has the locale and encoding that pillar names, which only initdb can set."""

    def work(cluster: Cluster) -> _Changes:
        given = _settings()["cluster"]
        wanted = {"lc_collate": given.get("locale"), "encoding": given.get("encoding")}
        options = {key: value for key, value in wanted.items() if value}
        return objects.KINDS["databases"].present(Database(cluster), "template0", options).changes

    return _state(name, "postgres:cluster", work)


def configured(name: str) -> _Result:
    """The server's settings are those of pillar."""

    def work(cluster: Cluster) -> _Changes:
        changes = _write(cluster, config.settings_files(_settings()))
        if not __opts__["test"]:
            server.check_settings(cluster)
        return changes

    return _state(name, "postgres", work)


def guarded(name: str) -> _Result:
    """The access rules are those of pillar, and a running server has them."""

    def work(cluster: Cluster) -> _Changes:
        changes = _write(cluster, config.access_files(cluster, _settings()))
        # Also when nothing changed: an earlier run may have written rules that the server would not take.
        if cluster.address() and not __opts__["test"]:
            server.reload_access_rules(cluster)
        return changes

    return _state(name, "postgres", work)


def _stop(cluster: Cluster, by_hand: bool) -> None:
    if not by_hand:
        __salt__["service.stop"](cluster.unit)
    if cluster.address():
        server.stop_by_hand(cluster)


def running(name: str, by_hand: bool = False) -> _Result:
    """The server accepts connections: through its service, or, `by_hand`, through pg_ctl until `baked` stops it."""

    def work(cluster: Cluster) -> _Changes:
        was_running = cluster.address() is not None
        if not __opts__["test"]:
            if not was_running and by_hand:
                server.start_by_hand(cluster)
            elif not was_running:
                # Not `start`: the unit can count as active with its server gone.
                __salt__["service.restart"](cluster.unit)
            server.wait_until_ready(cluster)
        __context__[_JUST_STARTED] = not was_running
        return {} if was_running or by_hand else {"started": cluster.unit}

    return _state(name, "postgres", work)


def mod_watch(name: str, by_hand: bool = False, **_: object) -> _Result:
    """Restarts a server that was started before its settings changed."""

    def work(cluster: Cluster) -> _Changes:
        if __context__.pop(_JUST_STARTED, False):
            return {}
        if __opts__["test"]:
            return {"restarted": cluster.unit}
        _stop(cluster, by_hand)
        outcome = running(name, by_hand)
        if not outcome["result"]:
            raise sql.Refused(str(outcome["comment"]).removeprefix("postgres: "))
        return {"restarted": cluster.unit}

    return _state(name, "postgres", work)


def baked(name: str, by_hand: bool = False) -> _Result:
    """The cluster is shut down cleanly, and can fill an empty volume."""

    def work(cluster: Cluster) -> _Changes:
        changes: _Changes = {} if server.BAKED_COPY.exists() else {"linked": str(server.BAKED_COPY)}
        if not __opts__["test"]:
            _stop(cluster, by_hand)
            server.link_baked_copy(cluster)
        return changes

    return _state(name, "postgres", work)


def managed(name: str, kind: str, at: list[Any], database: str | None = None) -> _Result:
    """The role, database, seed or other object at that path of pillar `postgres` is as it says there."""

    def work(cluster: Cluster) -> _Changes:
        entry: Any = _settings()
        for key in at:
            entry = entry[key]
        options = {"source": entry} if kind == "seeds" and isinstance(entry, str) else entry or {}
        if not isinstance(options, dict):
            raise sql.Refused("must be a mapping")
        options = {key: value for key, value in options.items() if value is not None}
        where = options.pop("dbname", None) or options.pop("maintenance_db", None) or database or "postgres"
        connection = Database(cluster, sql.text(where, "the database's name"))
        if kind == "seeds":
            return _seed(connection, options)
        ensure = options.pop("ensure", "present")
        sql.check_known([ensure], ("present", "absent"), "value of ensure")
        if kind == "privileges":
            sql.check_known(options, privileges.KEYS)
            role = sql.text(options.get("name", at[-1]), "the role's name")
            return privileges.apply(connection, role, options, ensure == "present", __opts__["test"])
        return _object(connection, objects.KINDS[kind], sql.text(at[-1], "the name"), options, ensure == "present")

    return _state(name, ":".join(map(str, ["postgres", *at])), work)


def _object(database: Database, kind: objects.Kind, name: str, options: sql.Options, present: bool) -> _Changes:
    sql.check_known(options, kind.keys)
    plan = kind.present(database, name, options) if present else kind.absent(database, name)
    if plan.statements and not __opts__["test"]:
        if plan.folder:
            server.make_tablespace_folder(plan.folder)
        database.execute(plan.statements)
    return plan.changes


def _seed(database: Database, options: sql.Options) -> _Changes:
    sql.check_known(options, seeds.KEYS)
    if ("sql" in options) == ("source" in options):
        raise sql.Refused("give either source or sql")
    if "sql" in options:
        script = sql.text(options["sql"], "sql").encode()
    elif cached := __salt__["cp.cache_file"](sql.text(options["source"], "source"), __env__):
        script = Path(cached).read_bytes()
    else:
        raise sql.Refused(f"{options['source']} was not found")
    ran = seeds.apply(database, script, options.get("user"), __opts__["test"])
    return {"seeded": options.get("source", database.name)} if ran else {}
