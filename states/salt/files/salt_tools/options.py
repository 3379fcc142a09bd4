"""The options of a container's daemons: the image's files, then the extra folder, then the environment."""

from __future__ import annotations

import os
import shutil
import socket
import sys
from pathlib import Path
from typing import Any

import salt.config
import salt.utils.yaml
import yaml

from salt_tools import files

Options = dict[str, Any]

# Each holds unless something sets the option.
CONTAINER_DEFAULTS: dict[str, Options] = {
    "master": {
        # Salt 3008 names the key files after the id, which would otherwise change with the container's host name.
        "id": "master_master",
        "log_level_logfile": "quiet",
        "pidfile": f"{files.RUN}/master.pid",
        "syndic_pidfile": f"{files.RUN}/syndic.pid",
        "api_pidfile": f"{files.RUN}/api.pid",
        "enable_fqdns_grains": False,
    },
    "minion": {
        "log_level_logfile": "quiet",
        "pidfile": f"{files.RUN}/minion.pid",
        "enable_fqdns_grains": False,
        "features": {"x509_v2": True},
        "systemd.scope": False,
        # Containers start in any order and are replaced often: keep asking, and without long pauses.
        "acceptance_wait_time": 1,
        "acceptance_wait_time_max": 5,
        "random_reauth_delay": 1,
        "recon_default": 100,
        "recon_max": 1000,
        "retry_dns": 1,
        "master_tries": -1,
    },
}
FAILOVER: Options = {
    "master_type": "failover",
    "master_alive_interval": 5,
    "retry_dns": 0,
    "auth_timeout": 5,
    "auth_tries": 1,
}


def variable(name: str) -> str | None:
    """The variable, or the content of the file that NAME_FILE names. The daemons and their jobs inherit neither."""
    value, path = os.environ.pop(name, None), os.environ.pop(f"{name}_FILE", None)
    if value and path:
        sys.exit(f"Both {name} and {name}_FILE are set. Set only one.")
    try:
        return (Path(path).read_text() if path else value or "").strip() or None
    except OSError as error:
        sys.exit(f"{name}_FILE names {path}, which cannot be read: {error.strerror}.")


def _given(role: str) -> Options:
    name = f"SALT_{role.upper()}_OPTIONS"
    try:
        given = salt.utils.yaml.safe_load(variable(name) or "{}")
    except yaml.YAMLError:  # its message would quote the text, which may hold a secret
        given = None
    if not isinstance(given, dict):
        sys.exit(f"{name} must be a YAML or JSON mapping of Salt options, such as {{log_level: debug}}.")
    return given


def _main_file(role: str) -> Options:
    path = f"/etc/salt/{role}"
    return dict(salt.config.load_config(path, f"SALT_{role.upper()}_CONFIG", path))


def _included(pattern: Any, main_file: str) -> Options:
    return dict(salt.config.include_config(pattern, main_file, verbose=False, exit_on_config_errors=True))


def configured(role: str) -> Options:
    """What the role's files set. Salt's full loader would also look up the host's name, and fill in defaults."""
    path = f"/etc/salt/{role}"
    main = _main_file(role)
    return (
        main | _included(main.get("default_include", f"{role}.d/*.conf"), path) | _included(main.get("include"), path)
    )


class Role:
    """A role's options. What is set here goes to a file of its own, so `salt`, `salt-key` and `salt-call` see it."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._file = f"{files.RUN}/{name}.conf"
        if _main_file(name).get("include") != self._file:  # a mount has replaced the main file
            self._file = f"/etc/salt/{name}.d/zz-container.conf"
        files.write(self._file, b"", 0o644)  # the last start's options must not outlive their variables
        self._from_files = configured(name)
        self._added = _included(f"extra/{name}/*.conf", f"/etc/salt/{name}") | _given(name)

    def get(self, key: str, default: Any = None) -> Any:
        return self._added.get(key, self._from_files.get(key, default))

    def set(self, key: str, value: Any) -> None:
        if value is not None:
            self._added[key] = value

    def fall_back(self, defaults: Options) -> None:
        self._added |= {key: value for key, value in defaults.items() if self.get(key) is None}

    def save(self) -> None:
        self.fall_back(CONTAINER_DEFAULTS[self.name])
        text = salt.utils.yaml.safe_dump(self._added, default_flow_style=False)
        files.write(self._file, text.encode(), 0o640, self.get("user"))
        if os.getuid() == 0:
            shutil.chown(self._file, group="salt")


def master() -> Role:
    role = Role("master")
    if inventory := variable("SALT_RECLASS"):
        if not os.path.isdir(inventory):
            sys.exit(f"SALT_RECLASS names {inventory}, which is not a folder. Mount the inventory there.")
        settings = Path(inventory, "reclass-config.yml")
        reclass = {"storage_type": "yaml_fs"}
        reclass |= (salt.utils.yaml.safe_load(settings.read_text()) or {}) if settings.exists() else {}
        reclass["inventory_base_uri"] = inventory
        others = [entry for entry in role.get("ext_pillar", []) if "reclass" not in entry]
        role.set("ext_pillar", [*others, {"reclass": reclass}])
        role.set("master_tops", role.get("master_tops", {}) | {"reclass": dict(reclass)})
    return role


def minion() -> Role:
    role = Role("minion")
    role.set("id", variable("SALT_MINION_ID"))
    role.set("master_finger", variable("SALT_MASTER_FINGER"))
    masters = (variable("SALT_MASTER") or "").replace(",", " ").split()
    if masters:
        role.set("master", masters if len(masters) > 1 else masters[0])
    if role.get("master_type", "failover" if len(masters) > 1 else None) == "failover":
        role.fall_back(FAILOVER)
    if not os.path.exists("/etc/salt/minion_id"):
        role.fall_back({"id": socket.gethostname()})
    if role.get("file_client") == "local" and not role.get("master"):
        role.fall_back({"master_type": "disable"})
    return role
