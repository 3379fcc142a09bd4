"""Roles, tablespaces, databases, schemas and extensions: for each, the SQL that takes it to what pillar says."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field

from . import scram
from .cluster import Database
from .server import same_locale
from .sql import Options, Refused, flag, identifier, listed, literal, text


@dataclass
class Plan:
    statements: list[str] = field(default_factory=list)
    # What to report, which never holds a password.
    changes: dict[str, object] = field(default_factory=dict)
    # A folder that the server needs first.
    folder: str | None = None

    def add(self, change: str, value: object, statement: str) -> None:
        self.changes[change] = value
        self.statements.append(statement)


# Pillar key: column of pg_authid, keyword.
_ROLE_FLAGS = {
    "login": ("rolcanlogin", "LOGIN"),
    "superuser": ("rolsuper", "SUPERUSER"),
    "createdb": ("rolcreatedb", "CREATEDB"),
    "createroles": ("rolcreaterole", "CREATEROLE"),
    "inherit": ("rolinherit", "INHERIT"),
    "replication": ("rolreplication", "REPLICATION"),
    "bypassrls": ("rolbypassrls", "BYPASSRLS"),
}


def _role(database: Database, name: str, options: Options) -> Plan:
    until = f"{literal(str(options['valid_until']))}::timestamptz" if "valid_until" in options else "rolvaliduntil"
    found = database.row(
        f"SELECT *, rolvaliduntil IS DISTINCT FROM {until} AS expiry_differs,"
        " ARRAY(SELECT pg_get_userbyid(roleid) FROM pg_auth_members WHERE member = a.oid) AS groups"
        f" FROM pg_authid a WHERE rolname = {literal(name)}"
    )
    plan, role, now = Plan(), identifier(name), found or {}
    if not found:
        plan.add("created", name, f"CREATE ROLE {role} LOGIN")
    for key, (column, keyword) in _ROLE_FLAGS.items():
        if key in options and flag(options[key], key) != now.get(column):
            plan.add(key, options[key], f"ALTER ROLE {role} {'' if options[key] else 'NO'}{keyword}")
    if "connlimit" in options and options["connlimit"] != now.get("rolconnlimit"):
        if type(options["connlimit"]) is not int:
            raise Refused("connlimit must be a whole number")
        plan.add("connlimit", options["connlimit"], f"ALTER ROLE {role} CONNECTION LIMIT {options['connlimit']}")
    if "valid_until" in options and now.get("expiry_differs", True):
        expiry = str(options["valid_until"])
        plan.add("valid_until", expiry, f"ALTER ROLE {role} VALID UNTIL {literal(expiry)}")
    if "password" in options:
        stored = now.get("rolpassword")
        wanted = None if options["password"] is False else scram.verifier(text(options["password"], "password"), stored)
        if wanted != stored:
            statement = f"ALTER ROLE {role} PASSWORD {literal(wanted) if wanted else 'NULL'}"
            plan.add("login_by", "a new password" if wanted else "no password", statement)
    for group in listed(options.get("groups") or []):
        if group not in now.get("groups", []):
            plan.add(f"member of {group}", True, f"GRANT {identifier(group)} TO {role}")
    if plan.statements:
        plan.statements = ["BEGIN", *plan.statements, "COMMIT"]
    return plan


def _set_owner(plan: Plan, target: str, found: Options | None, options: Options) -> Plan:
    if "owner" in options and options["owner"] != (found or {}).get("owner"):
        plan.add("owner", options["owner"], f"ALTER {target} OWNER TO {identifier(options['owner'])}")
    return plan


def _tablespace(database: Database, name: str, options: Options) -> Plan:
    found = database.row(
        "SELECT pg_get_userbyid(spcowner) AS owner, pg_tablespace_location(oid) AS directory"
        f" FROM pg_tablespace WHERE spcname = {literal(name)}"
    )
    plan, target = Plan(), f"TABLESPACE {identifier(name)}"
    # The default is beside the data, so that one volume holds both.
    default = found["directory"] if found else f"/var/lib/postgresql/tablespaces/ts_{name.replace('/', '_')}"
    directory = os.path.normpath(text(options.get("directory", default), "directory"))
    if not os.path.isabs(directory):
        raise Refused("directory must be an absolute path")
    if not found:
        plan.folder = directory
        plan.add("created", directory, f"CREATE {target} LOCATION {literal(directory)}")
    elif directory != found["directory"]:
        raise Refused(f"it is in {found['directory']}, and PostgreSQL cannot move a tablespace: give it a new name")
    return _set_owner(plan, target, found, options)


def _database(database: Database, name: str, options: Options) -> Plan:
    encoding = f"pg_char_to_encoding({literal(options['encoding'])})" if "encoding" in options else "encoding"
    found = database.row(
        "SELECT pg_get_userbyid(datdba) AS owner, spcname AS tablespace, datcollate AS lc_collate,"
        f" datctype AS lc_ctype, pg_encoding_to_char(encoding) AS encoding, encoding = {encoding} AS same_encoding"
        f" FROM pg_database JOIN pg_tablespace t ON t.oid = dattablespace WHERE datname = {literal(name)}"
    )
    plan, target = Plan(), f"DATABASE {identifier(name)}"
    fixed = [key for key in ("encoding", "lc_collate", "lc_ctype") if key in options]
    if not found:
        clauses = [f"{key} {literal(options[key])}" for key in fixed]
        clauses.append(f"TEMPLATE {identifier(options.get('template', 'template0' if fixed else 'template1'))}")
        if "tablespace" in options:
            clauses.append(f"TABLESPACE {identifier(options['tablespace'])}")
        if float(database.cluster.version) >= 15:
            # The default strategy writes the whole template to the WAL as well, and so to the image.
            clauses.append("STRATEGY file_copy")
        plan.add("created", name, f"CREATE {target} {' '.join(clauses)}")
        return _set_owner(plan, target, found, options)
    for key in fixed:
        if not (found["same_encoding"] if key == "encoding" else same_locale(found[key], str(options[key]))):
            raise Refused(f"it was made with {key} {found[key]}, which cannot be changed: make a new one instead")
    if options.get("tablespace", found["tablespace"]) != found["tablespace"]:
        space = options["tablespace"]
        plan.add("tablespace", space, f"ALTER {target} SET TABLESPACE {identifier(space)}")
    return _set_owner(plan, target, found, options)


def _schema(database: Database, name: str, options: Options) -> Plan:
    found = database.row(f"SELECT pg_get_userbyid(nspowner) AS owner FROM pg_namespace WHERE nspname = {literal(name)}")
    plan, target = Plan(), f"SCHEMA {identifier(name)}"
    if not found:
        plan.add("created", name, f"CREATE {target}")
    return _set_owner(plan, target, found, options)


def _extension(database: Database, name: str, options: Options) -> Plan:
    found = database.row(
        "SELECT nspname AS schema, extversion AS ext_version FROM pg_extension"
        f" JOIN pg_namespace n ON n.oid = extnamespace WHERE extname = {literal(name)}"
    )
    plan, target = Plan(), f"EXTENSION {identifier(name)}"
    schema = identifier(options["schema"]) if "schema" in options else None
    version = literal(options["ext_version"]) if "ext_version" in options else None
    if not found:
        clauses = f"{f' SCHEMA {schema}' if schema else ''}{f' VERSION {version}' if version else ''}"
        plan.statements.append("SET search_path = public")
        plan.add("created", name, f"CREATE {target}{clauses} CASCADE")
        return plan
    if schema and options["schema"] != found["schema"]:
        plan.add("schema", options["schema"], f"ALTER {target} SET SCHEMA {schema}")
    if version and options["ext_version"] != found["ext_version"]:
        plan.add("ext_version", options["ext_version"], f"ALTER {target} UPDATE TO {version}")
    return plan


@dataclass(frozen=True)
class Kind:
    present: Callable[[Database, str, Options], Plan]
    keyword: str
    # The catalog and column that hold its name.
    catalog: str
    column: str
    keys: tuple[str, ...]

    def absent(self, database: Database, name: str) -> Plan:
        plan = Plan()
        if database.row(f"SELECT 1 FROM {self.catalog} WHERE {self.column} = {literal(name)}"):
            plan.add("dropped", name, f"DROP {self.keyword} {identifier(name)}")
        return plan


# `encrypted`, `refresh_password` and `if_not_exists` are Salt's, and ask for what always happens here.
_ROLE_KEYS = (*_ROLE_FLAGS, "password", "groups", "connlimit", "valid_until", "encrypted", "refresh_password")
_DATABASE_KEYS = ("owner", "tablespace", "template", "encoding", "lc_collate", "lc_ctype")
_NESTED = ("schemas", "extensions", "seeds", "privileges")
KINDS = {
    "users": Kind(_role, "ROLE", "pg_roles", "rolname", _ROLE_KEYS),
    "tablespaces": Kind(_tablespace, "TABLESPACE", "pg_tablespace", "spcname", ("owner", "directory")),
    "databases": Kind(_database, "DATABASE", "pg_database", "datname", _DATABASE_KEYS + _NESTED),
    "schemas": Kind(_schema, "SCHEMA", "pg_namespace", "nspname", ("owner",)),
    "extensions": Kind(_extension, "EXTENSION", "pg_extension", "extname", ("schema", "ext_version", "if_not_exists")),
}
