#!/usr/bin/python3
"""Gives each service on standard input a user and endpoints in Keystone, and reports as a stateful Salt command.

One process, where the `openstack` command would start for seconds at each of a dozen calls.
"""

import json
import sys
from collections.abc import Callable
from typing import Any

import openstack

wanted = json.load(sys.stdin)
identity = openstack.connect(cloud="admin").identity
created: list[str] = []


def ensure(label: str, find: Callable[..., Any], create: Callable[..., Any], key: dict[str, str], **rest: str) -> Any:
    found = next(find(**key), None)
    if found is None:
        created.append(label)
    return found or create(**key, **rest)


project = ensure("project", identity.projects, identity.create_project, {"name": "service", "domain_id": "default"})
role = identity.find_role("admin")
for name, service in wanted["services"].items():
    key = {"name": name, "domain_id": "default"}
    user = ensure(f"{name} user", identity.users, identity.create_user, key, password=service["password"])
    identity.assign_project_role_to_user(project, user, role)
    entry = ensure(name, identity.services, identity.create_service, {"type": service["type"]}, name=name)
    for interface in ("public", "internal"):
        key = {"service_id": entry.id, "interface": interface}
        place = {"url": service["url"], "region_id": wanted["region"]}
        ensure(f"{name} {interface} endpoint", identity.endpoints, identity.create_endpoint, key, **place)

print(json.dumps({"changed": bool(created), "comment": f"Created: {', '.join(created) or 'nothing'}"}))
