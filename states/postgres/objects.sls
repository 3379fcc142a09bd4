#!py
"""A state for each role, tablespace, database, schema, extension, seed and privilege of pillar `postgres`.

Python rather than a template, so that no name is ever read as YAML.
"""

from graphlib import TopologicalSorter

# In the order of making. What must be absent goes afterwards, in the reverse order.
KINDS = ("users", "tablespaces", "databases", "schemas", "extensions", "seeds", "privileges")
NESTED = KINDS[3:]


def entries(parent, kind, at):
    """(path in pillar, options) for each object of a kind."""
    found = parent.get(kind) or {}
    if isinstance(found, list) and kind in ("seeds", "privileges"):
        found = dict(enumerate(found))
    if not isinstance(found, dict):
        raise TypeError(f"pillar {':'.join(map(str, ['postgres', *at, kind]))} must be a mapping of names")
    options = {key: value if isinstance(value, dict) else {} for key, value in found.items()}
    order = groups_first(options) if kind == "users" else options
    return [([*at, kind, key], options[key]) for key in order]


def groups_first(users):
    def groups(options):
        given = options.get("groups") or []
        return given if isinstance(given, list) else [name.strip() for name in str(given).split(",")]

    graph = {name: [group for group in groups(options) if group in users] for name, options in users.items()}
    return TopologicalSorter(graph).static_order()


def run():
    postgres = __pillar__.get("postgres") or {}
    databases = [entry for entry in entries(postgres, "databases", []) if entry[1].get("ensure") != "absent"]
    present, absent = [], []
    for kind in KINDS:
        found = [(entry, None) for entry in entries(postgres, kind, [])]
        for at, database in databases if kind in NESTED else []:
            found += [(entry, at[-1]) for entry in entries(database, kind, at)]
        for (at, options), database in found:
            (absent if options.get("ensure") == "absent" else present).append((kind, at, database))

    states = {"include": ["postgres.server"]}
    require = {"require": [{"pgsql": "postgres-running"}]}
    if postgres.get("cluster"):
        states["postgres-cluster-matches"] = {"pgsql.matches": [require]}
    for kind, at, database in present + absent[::-1]:
        arguments = [{"kind": kind}, {"at": at}, {"database": database}, require]
        states[":".join(map(str, ["postgres", *at]))] = {"pgsql.managed": arguments}
    return states
