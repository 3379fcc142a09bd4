"""The options that follow from whole features: environments, reclass, salt-api and the syndic."""

from __future__ import annotations

from typing import Any

from salt.exceptions import SaltInvocationError

from .certificates import add_authorities
from .installation import source
from .pillar import Options, Pillar, file_name

SIGN_REMOTELY = "x509.sign_remote_certificate"


def masters(value: Any) -> tuple[Any, int | None]:
    """The hosts, and their port if one is given, from a name, a {host, port} or a list of either."""
    entries = [
        entry if isinstance(entry, dict) else {"host": entry}
        for entry in (value if isinstance(value, list) else [value])
    ]
    ports = {entry.get("port") for entry in entries}
    if not all(entry.get("host") for entry in entries) or len(ports) != 1:
        raise SaltInvocationError("A master in pillar salt is a name or {host, port}; several must share one port.")
    hosts = [entry["host"] for entry in entries]
    return hosts if isinstance(value, list) else hosts[0], ports.pop()


def _environments(pillar: Pillar, role: str) -> dict[str, Any]:
    value = pillar.setting(role, "environment")
    return value if isinstance(value, dict) else {}


def formulas(pillar: Pillar, role: str, defaults: dict[str, Any]) -> list[dict[str, Any]]:
    """Each environment's formulas, with the `root` that serves them."""
    found = []
    for environment, content in _environments(pillar, role).items():
        for name, formula in ((content or {}).get("formula") or {}).items():
            where = f"salt:{role}:environment:{environment}:formula:{name}"
            kind = formula.get("source") if isinstance(formula, dict) else None
            address = formula.get("address") or formula.get("path") if kind else None
            root: Any = f"{defaults['formulas']['checkouts']}/{file_name(environment, where)}/{file_name(name, where)}"
            if kind == "pkg":
                address, root = formula.get("name", f"salt-formula-{name}"), defaults["formulas"]["packaged"]
            elif kind in ("folder", "local") and str(address).startswith(("/", "salt://")):
                kind, root = ("present", address) if str(address).startswith("/") else ("copy", root)
            elif kind != "git" or not address:
                raise SaltInvocationError(
                    f"Pillar {where} needs `source: pkg`, `source: git` with an `address`, "
                    "or `source: folder` with an `address` that starts with salt:// or /."
                )
            found.append(
                {**formula, "id": f"{environment}-{name}", "environment": environment}
                | {"source": kind, "address": address, "root": root}
            )
    return found


def _add_environments(pillar: Pillar, role: str, options: Options, defaults: dict[str, Any]) -> None:
    environments = _environments(pillar, role)
    base = pillar.setting(role, "base_environment")
    if not environments and base is None:
        return
    roots = options.setdefault("file_roots", {})
    every_formula = formulas(pillar, role, defaults)
    for name in (*environments, *filter(None, [base])):
        own = [] if name == "base" else [f"/srv/salt/env/{name}"]
        folders = [formula["root"] for formula in every_formula if formula["environment"] == name]
        roots[name] = list(dict.fromkeys([*roots.get(name, own or ["/srv/salt"]), *folders]))
    roots["base"] = list(dict.fromkeys([*roots.get("base", ["/srv/salt"]), *roots.get(base, [])]))


def _add_reclass(pillar: Pillar, role: str, options: Options, defaults: dict[str, Any]) -> None:
    given = pillar.setting(role, "pillar", {})
    if not isinstance(given, dict) or given.get("engine", "salt") not in ("salt", "reclass"):
        raise SaltInvocationError(f"Pillar salt:{role}:pillar must be {{engine: salt}} or {{engine: reclass}}.")
    if given.get("engine") != "reclass":
        return
    reclass = {
        "storage_type": "yaml_fs",
        "inventory_base_uri": given.get("data_dir", defaults["reclass"]["inventory"]),
        **given.get("reclass", {}),
    }
    if source(pillar, defaults["venv"])["engine"] != "pip":
        reclass.setdefault("reclass_source_path", defaults["reclass"]["library"])
    options["ext_pillar"] = [*options.get("ext_pillar", []), {"reclass": reclass}]
    options["master_tops"] = {**options.get("master_tops", {}), "reclass": dict(reclass)}


def _add_api(pillar: Pillar, options: Options, defaults: dict[str, Any]) -> None:
    api = pillar.section("salt:api")
    api.pop("enabled", None)
    bind, ssl = api.pop("bind", {}), api.pop("ssl", {})
    options.setdefault("netapi_enable_clients", api.pop("netapi_enable_clients", defaults["api"]["clients"]))
    if "external_auth" in api:
        options["external_auth"] = {**api.pop("external_auth"), **options.get("external_auth", {})}
    options["rest_cherrypy"] = {
        "host": bind.get("address", defaults["api"]["address"]),
        "port": bind.get("port", defaults["api"]["port"]),
        "ssl_crt": ssl.get("cert_file", defaults["api"]["cert_file"]),
        "ssl_key": ssl.get("key_file", defaults["api"]["key_file"]),
        **api.pop("rest_cherrypy", {}),
        **api,
        **options.get("rest_cherrypy", {}),
    }


def _add_syndic(pillar: Pillar, options: Options) -> None:
    syndic = pillar.section("salt:syndic")
    syndic.pop("enabled", None)
    named = [syndic.pop(key) for key in ("masters", "master") if key in syndic]
    if named:
        syndic["syndic_master"], port = masters(named[0])
        syndic.update({"syndic_master_port": port} if port else {})
    for key, value in syndic.items():
        options.setdefault(key, value)
    if "syndic_master" not in options:
        raise SaltInvocationError("Pillar salt:syndic needs `master` or `masters`: the master above this one.")


def add_to_master(pillar: Pillar, options: Options, defaults: dict[str, Any]) -> None:
    _add_environments(pillar, "master", options, defaults)
    _add_reclass(pillar, "master", options, defaults)
    if pillar.wants("api"):
        _add_api(pillar, options, defaults)
    if pillar.wants("syndic"):
        _add_syndic(pillar, options)
    if pillar.section("salt:minion:ca"):
        allowed = options.setdefault("peer", {}).setdefault(".*", [])
        allowed.extend([] if SIGN_REMOTELY in allowed else [SIGN_REMOTELY])


def add_to_minion(pillar: Pillar, options: Options, defaults: dict[str, Any]) -> None:
    if options.get("file_client") == "local":
        _add_environments(pillar, "minion", options, defaults)
        _add_reclass(pillar, "minion", options, defaults)
    add_authorities(pillar, options, defaults)


def accepted_keys(pillar: Pillar) -> list[dict[str, Any]]:
    """`salt:master:minions`, a list or a mapping of ids to keys, as {name, key} or {name, source}."""
    value = pillar.setting("master", "minions", [])
    if isinstance(value, dict):
        value = [{"name": name, **(key if isinstance(key, dict) else {"key": key})} for name, key in value.items()]
    entries = [entry if isinstance(entry, dict) else {"name": entry} for entry in value]
    for entry in entries:
        entry["name"] = file_name(entry.get("name", ""), "salt:master:minions")
        if entry.get("key") and not str(entry["key"]).lstrip().startswith("-----BEGIN PUBLIC KEY-----"):
            raise SaltInvocationError(f"The key of {entry['name']} in pillar salt:master:minions is no PEM public key.")
        entry.setdefault("source", f"salt://minion_keys/{entry['name']}.pub")
    return entries
