"""GRANT and REVOKE, with the arguments of Salt's postgres_privileges states."""

from .cluster import Database
from .sql import Options, Refused, check_known, flag, identifier, listed

KEYS = ("name", "object_type", "object_name", "privileges", "grant_option", "prepend")
_PRIVILEGES = "ALL SELECT INSERT UPDATE DELETE TRUNCATE REFERENCES TRIGGER CREATE CONNECT TEMP TEMPORARY EXECUTE USAGE"
# Object type: catalog, column of its access list.
_ACCESS_LISTS = {
    "database": ("pg_database", "datacl"),
    "function": ("pg_proc", "proacl"),
    "language": ("pg_language", "lanacl"),
    "schema": ("pg_namespace", "nspacl"),
    "sequence": ("pg_class", "relacl"),
    "table": ("pg_class", "relacl"),
    "tablespace": ("pg_tablespace", "spcacl"),
}


def _target(database: Database, object_type: str, options: Options) -> str:
    name = options.get("object_name", database.name if object_type == "database" else None)
    if name is None:
        raise Refused("object_name is missing")
    if object_type not in ("table", "sequence", "function"):
        return f"{object_type} {identifier(name)}"
    schema = identifier(options.get("prepend", "public"))
    return f"ALL {object_type}s IN SCHEMA {schema}" if name == "ALL" else f"{object_type} {schema}.{identifier(name)}"


def apply(database: Database, role: str, options: Options, present: bool, test: bool) -> dict[str, object]:
    """Lets the server decide what the statement means: it changed something if the access lists differ after it."""
    object_type = options.get("object_type", "")
    check_known([object_type], _ACCESS_LISTS, "object_type")
    privileges = [str(word).upper() for word in listed(options.get("privileges", [] if present else ["ALL"]))]
    check_known(privileges or [""], _PRIVILEGES.split(), "privilege")
    what = f"{', '.join(privileges)} ON {_target(database, object_type, options)}"
    grantee = "PUBLIC" if role in ("public", "PUBLIC") else identifier(role)
    onward = " WITH GRANT OPTION" if flag(options.get("grant_option", False), "grant_option") else ""
    statement = f"GRANT {what} TO {grantee}{onward}" if present else f"REVOKE {what} FROM {grantee}"

    catalog, column = _ACCESS_LISTS[object_type]
    fingerprint = f"SELECT 'lists:' || count({column}) || coalesce(sum(hashtext(oid::text || {column}::text)), 0)"
    fingerprint += f" FROM {catalog}"
    script = ["BEGIN", fingerprint, statement, fingerprint, "ROLLBACK" if test else "COMMIT"]
    before, after = database.execute(script).split()
    return {} if before == after else {"granted" if present else "revoked": what}
