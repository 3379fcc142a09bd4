"""The text of the cluster's configuration files.

A file is written only when pillar has its key, so that a child image keeps what its parent configured.
"""

import re
from collections.abc import Mapping

from .cluster import Cluster
from .sql import Options, Refused, check_known, text

HEADER = "# Managed by Salt, from pillar `postgres`.\n"
_DEFAULT_METHOD = "scram-sha-256"
_DEFAULT_ACLS = [["local", "all", "all"], ["host", "all", "all", "all"]]
_CONNECTIONS = ("local", "host", "hostssl", "hostnossl", "hostgssenc", "hostnogssenc")


def settings_files(pillar: Options) -> dict[str, str]:
    files = {
        "start.conf": "auto\n",
        "conf.d/10-defaults.conf": _settings({"listen_addresses": "*", "password_encryption": _DEFAULT_METHOD}),
    }
    if "postgresconf" in pillar:
        given = pillar["postgresconf"] or {}
        lines = _settings(given) if isinstance(given, Mapping) else text(given, "postgresconf").rstrip() + "\n"
        files["conf.d/20-postgresconf.conf"] = lines
    if "port" in pillar:
        if not re.fullmatch(r"[0-9]+", str(pillar["port"])) or not 1024 <= int(pillar["port"]) <= 65535:
            raise Refused("port must be a number from 1024 to 65535")
        files["conf.d/30-port.conf"] = f"port = {int(pillar['port'])}\n"
    return files


def _settings(settings: Options) -> str:
    lines = []
    for name, value in settings.items():
        if not re.fullmatch(r"[A-Za-z_][\w.]*", str(name)) or not isinstance(value, (str, int, float)):
            raise Refused(f"postgresconf: {name!r} must be a setting's name, with text, a number or a boolean")
        plain = ("on" if value else "off") if isinstance(value, bool) else str(value)
        escaped = plain.replace("\\", "\\\\").replace("'", "''").replace("\n", "\\n")
        lines.append(f"{name} = '{escaped}'\n")
    return "".join(lines)


def access_files(cluster: Cluster, pillar: Options) -> dict[str, str]:
    files = {}
    managed = (cluster.config / "pg_hba.conf").read_bytes().startswith(HEADER.encode())
    if pillar.get("acls") or ("acls" not in pillar and not managed):
        # These states come in by the first rule.
        acls = [["local", "all", "postgres", "peer"], *pillar.get("acls", _DEFAULT_ACLS)]
        files["pg_hba.conf"] = "".join(map(_rule, acls))
    if "identity_map" in pillar:
        files["pg_ident.conf"] = "".join(map(_mapping, pillar["identity_map"] or []))
    return files


def _rule(acl: object) -> str:
    if not isinstance(acl, list) or not acl:
        raise Refused("each of acls must be a list, such as [host, DATABASE, USER, ADDRESS, METHOD]")
    check_known(acl[:1], _CONNECTIONS, "connection type in acls")
    method_at = 3 if acl[0] == "local" else 4
    if len(acl) not in (method_at, method_at + 1):
        raise Refused(f"a {acl[0]} rule in acls has {method_at} items, and then an optional method")
    address_and_method = [*acl, _DEFAULT_METHOD][3 : method_at + 1]
    return " ".join([acl[0], _names(acl[1]), _names(acl[2]), *map(_one_line, address_and_method)]) + "\n"


def _mapping(entry: object) -> str:
    if not isinstance(entry, list) or len(entry) != 3:
        raise Refused("each of identity_map must be [MAP, SYSTEM_USER, ROLE]")
    return " ".join(map(_quoted, entry)) + "\n"


def _names(field: object) -> str:
    """Plain words keep their meaning (`all`, `a,b`, `+group`). Anything else, and a list's items, are names."""
    if isinstance(field, list):
        return ",".join(map(_quoted, field))
    return field if isinstance(field, str) and re.fullmatch(r"[\w+,.-]+", field) else _quoted(field)


def _quoted(name: object) -> str:
    return '"' + _one_line(name).replace('"', '""') + '"'


def _one_line(value: object) -> str:
    line = text(value, f"{value!r} in an access rule")
    if "\n" in line or "\r" in line:
        raise Refused(f"{value!r} in an access rule must not hold a line break")
    return line
