"""Completes a reclass inventory on the master, whose `reclass:storage:node` pillar describes the other nodes."""

from pathlib import Path
from typing import Any

import yaml
from reclass.adapters.salt import ext_pillar
from reclass.errors import ReclassException, ResolveError


def prepare(settings: dict[str, Any], master: str, minions: list[str], stand_ins: bool) -> dict[str, list[str]]:
    """Sees that reclass gives every minion a pillar. Returns, by minion, the references that got a stand-in."""
    folder = Path(settings["inventory_base_uri"], "nodes")
    files = {path.stem: path for path in folder.rglob("*") if path.suffix in (".yml", ".yaml")}
    supplied: dict[str, list[str]] = {}

    def pillar_of(minion: str) -> Any:
        if minion not in files:
            raise LookupError(f"the model has no nodes/{minion}.yml, and {master} has no reclass:storage:node for it")
        while True:
            try:
                return ext_pillar(minion, {}, **settings)
            except ReclassException as error:
                missing = _unresolved(error) - set(supplied.get(minion, [])) if stand_ins else set()
                if not missing:
                    raise LookupError(f"reclass cannot give {minion} its pillar:\n{error}") from error
                _supply(files[minion], missing, master)
                supplied.setdefault(minion, []).extend(sorted(missing))

    for node in pillar_of(master).get("reclass", {}).get("storage", {}).get("node", {}).values():
        minion = f"{node['name']}.{node['domain']}"
        if minion not in files:
            files[minion] = folder / "_generated" / f"{minion}.yml"
            _write(files[minion], _node_file(node))
    for minion in minions:
        if minion != master:
            pillar_of(minion)
    return supplied


def _write(file: Path, data: object) -> None:
    """Renames the file into place, since the master's workers are already reading the inventory."""
    file.parent.mkdir(exist_ok=True)
    partial = file.with_suffix(".partial")
    partial.write_text(yaml.safe_dump(data, sort_keys=False), encoding="utf-8")
    partial.rename(file)


def _node_file(node: dict[str, Any]) -> dict[str, Any]:
    system = {
        "name": node["name"],
        "domain": node["domain"],
        "cluster": node.get("cluster", "default"),
        "environment": node.get("environment", "prd"),
    }
    params = {key: _unquoted(value) for key, value in node.get("params", {}).items()}
    return {"classes": node.get("classes", []), "parameters": {"_param": params, "linux": {"system": system}}}


def _unquoted(value: object) -> object:
    """Models write '"0x6"' for a string, because the reclass formula pastes each value into YAML."""
    if isinstance(value, str) and len(value) > 1 and value[0] == value[-1] == '"':
        return value[1:-1]
    return value


def _unresolved(error: Exception) -> set[str]:
    errors = getattr(error, "resolve_errors", [error])
    return {each.reference for each in errors if isinstance(each, ResolveError)}


def _supply(file: Path, references: set[str], master: str) -> None:
    """Defines what only the `service.*` classes of absent formulas would: a known name, or else empty text."""
    known = {
        "linux:network:fqdn": file.stem,
        "linux:network:hostname": file.stem.split(".")[0],
        "_param:infra_config_hostname": master.split(".")[0],
    }
    data = yaml.safe_load(file.read_text(encoding="utf-8"))
    for reference in sorted(references, reverse=True):
        *parents, key = reference.split(":")
        section = data.setdefault("parameters", {})
        for parent in parents:
            section = section.setdefault(parent, {})
        section.setdefault(key, known.get(reference, ""))
    _write(file, data)
