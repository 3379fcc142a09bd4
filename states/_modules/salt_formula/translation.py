"""Turns pillar `salt` into the options of a master or a minion."""

from __future__ import annotations

import difflib
from typing import Any

import salt.config
from salt.exceptions import SaltInvocationError

from . import features
from .pillar import Options, Pillar

# Read by the states, or by `features`, and never written as they stand.
SETTINGS = (
    *("enabled", "source", "package", "service", "config", "minions", "base_environment"),
    *("environment", "pillar", "ca", "cert"),
)
HOISTED = ("module_config", "returners", "api_config", "opts")
FLATTENED = {"mongo": "mongo", "alternative.mongo": "alternative.mongo", "auth_ldap": "auth.ldap"}
ALIASES = {"command_timeout": "timeout", "reactors": "reactor"}
RENAMED = {
    "client_acl": "publisher_acl",
    "client_acl_blacklist": "publisher_acl_blacklist",
    "master_fallback": "master_failback",
    "master_fallback_interval": "master_failback_interval",
    "gitfs_env_whitelist": "gitfs_saltenv_whitelist",
    "gitfs_env_blacklist": "gitfs_saltenv_blacklist",
    "master_shuffle": "random_master",
    "pid_file": "pidfile",
    "pillar_gitfs_ssl_verify": "git_pillar_ssl_verify",
    "win_repo_cachefile": "winrepo_cachefile",
}
# Several old names end up inside each of these.
COMPOSITE = ("jinja_env", "jinja_sls_env", "master_tops")
ACCEPT_POLICIES: dict[str, Options] = {
    "preseed": {},
    "auto_accept": {"auto_accept": True},
    "open_mode": {"open_mode": True},
}


def _mapping(key: str, value: Any) -> Options:
    if not isinstance(value, dict):
        raise SaltInvocationError(f"`{key}` in pillar salt must be a mapping.")
    return value


def _modern(key: str, value: Any) -> Options | None:
    """What Salt reads today in place of an old name."""
    if key in RENAMED:
        return {RENAMED[key]: value}
    if key == "keep_jobs":
        try:
            return {"keep_jobs_seconds": round(float(value) * 3600)}
        except (TypeError, ValueError):
            raise SaltInvocationError("`keep_jobs` in pillar salt must be a number of hours.") from None
    if key == "external_nodes":
        return {"master_tops": {"ext_nodes": value}}
    if key == "environment" and isinstance(value, str):
        return {"saltenv": value}
    if key in ("jinja_trim_blocks", "jinja_lstrip_blocks"):
        return {name: {key.removeprefix("jinja_"): value} for name in ("jinja_env", "jinja_sls_env")}
    return {} if key == "fileserver_limit_traversal" else None


def _expanded(role: str, key: str, value: Any) -> Options | None:
    """The options that a setting stands for, or None if it is an option itself."""
    if (modern := _modern(key, value)) is not None:
        return modern
    if key in SETTINGS:
        return {}
    if key in ALIASES:
        return {ALIASES[key]: value}
    if key in HOISTED:
        return _mapping(key, value)
    if key in FLATTENED:
        return {f"{FLATTENED[key]}.{name}": item for name, item in _mapping(key, value).items()}
    if key == "alternative" and isinstance(value, dict) and list(value) == ["mongo"]:
        return _expanded(role, "alternative.mongo", value["mongo"])
    if key in ("local", "standalone"):
        is_on = value.get("enabled", True) if isinstance(value, dict) else value
        return {"file_client": "local"} if is_on else {}
    if key == "accept_policy":
        if not isinstance(value, str) or value not in ACCEPT_POLICIES:
            raise SaltInvocationError(f"`accept_policy` in pillar salt must be one of {', '.join(ACCEPT_POLICIES)}.")
        return ACCEPT_POLICIES[value] if role == "master" else {}
    if key in ("master", "masters"):
        hosts, port = features.masters(value)
        return {"master": hosts, **({"master_port": port} if port else {})}
    if key == "user" and isinstance(value, dict):
        users = {name: _mapping(f"user:{name}", user).get("permissions", []) for name, user in value.items()}
        return {"external_auth": {"pam": users}}
    if key == "mine" and isinstance(value, dict):
        names = {"module": "mine_functions", "interval": "mine_interval"}
        return {names.get(name, f"mine_{name}"): item for name, item in value.items()}
    return None


def options(pillar: Pillar, role: str, defaults: dict[str, Any]) -> Options:
    """Every option that pillar sets. Within a level, an option wins over a setting that stands for it."""
    result: Options = {}
    for level in pillar.levels(role):
        expansions = {key: _expanded(role, key, value) for key, value in level.items()}
        plain = {key: value for key, value in level.items() if expansions[key] is None}
        for part in (*filter(None, expansions.values()), plain):
            for key, value in part.items():
                is_merged = key in COMPOSITE and isinstance(value, dict) and isinstance(result.get(key), dict)
                result[key] = {**result[key], **value} if is_merged else value
    add_features = features.add_to_master if role == "master" else features.add_to_minion
    add_features(pillar, result, defaults)
    return result


def notes(pillar: Pillar, role: str, unlisted: list[str]) -> list[str]:
    """What Salt would ignore in silence. `unlisted` names working options that Salt's own tables omit."""
    known = {*salt.config.VALID_OPTS, *salt.config.DEFAULT_MASTER_OPTS, *salt.config.DEFAULT_MINION_OPTS, *unlisted}
    known.update(SETTINGS, HOISTED, FLATTENED, ALIASES, ["accept_policy", "masters", "local", "standalone"])
    found = []
    for prefix, level in zip(("salt", f"salt:{role}"), pillar.levels(role)):
        for key, value in level.items():
            if (modern := _modern(key, value)) is not None:
                outcome = f"it is written as {' and '.join(modern)}" if modern else "it is left out"
                found.append(f"Salt no longer reads {prefix}:{key}: {outcome}.")
            elif key not in known and _expanded(role, key, value) is None:
                for likely in difflib.get_close_matches(str(key), known, n=1, cutoff=0.85):
                    found.append(f"{prefix}:{key} is not a known option. Did you mean {likely}?")
    for name in ("engines", "beacons", "reactors", "return"):
        if pillar.get(f"salt:{name}") is not None:
            found.append(f"salt:{name} is not written to the {role}'s options: set salt:{role}:{name} for that.")
    return found
