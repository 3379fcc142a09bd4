"""A masterless minion whose configuration, cache and temporary files are outside the image."""

import json
import os
import tempfile
from typing import Any

import salt.config
import salt.loader
import salt.pillar
import salt.utils.extmods
import salt.utils.yaml

from bake_guest import paths, trust
from bake_guest.hooks import reads
from bake_guest.job import Job

ROOT = f"{paths.WORK}/salt"
MODULE_KINDS = (
    "beacons", "engines", "executors", "grains", "log_handlers", "matchers", "modules", "output", "pillar",
    "renderers", "returners", "sdb", "serializers", "states", "thorium", "tops", "utils",
)  # fmt: skip


def use_private_temporary_folder() -> None:
    """For this process alone: commands keep the image's /tmp."""
    tempfile.tempdir = f"{paths.WORK}/tmp"


def configure(job: Job) -> dict[str, Any]:
    for folder in (paths.SALT_CONFIG, f"{ROOT}/cache/extmods/utils", f"{ROOT}/cache/proc", f"{paths.WORK}/tmp"):
        os.makedirs(folder)
    os.chmod(f"{paths.WORK}/tmp", 0o1777)
    use_private_temporary_folder()
    grains = salt.utils.yaml.safe_load(job["grains"] or "{}")
    settings = {
        "id": str(grains.get("id", job["id"])),
        "file_client": "local",
        "master_type": "disable",
        "master": "127.0.0.1",
        "file_roots": job["fileRoots"],
        "pillar_roots": job["pillarRoots"],
        "pillarenv": job["pillarenv"],
        "fileserver_backend": ["roots"],
        "disable_fileservers": ["azurefs", "gitfs", "hgfs", "minionfs", "s3fs", "svnfs"],
        # Sources do not change during a step.
        "fileserver_list_cache_time": 86400,
        "cachedir": f"{ROOT}/cache",
        "extension_modules": f"{ROOT}/cache/extmods",
        "pki_dir": f"{ROOT}/pki",
        "sock_dir": f"{ROOT}/run",
        "pidfile": f"{ROOT}/pid",
        "log_file": f"{ROOT}/log",
        "autoload_dynamic_modules": False,
        "minion_id_caching": False,
        "pillar_safe_render_error": False,
        "systemd.scope": False,
        # Unlike Salt's default, it honours the proxy variables.
        "backend": "requests",
        "ca_bundle": trust.BUNDLE,
    }
    with open(f"{paths.SALT_CONFIG}/minion", "w", encoding="utf-8") as file:
        json.dump(settings, file, ensure_ascii=False)
    with open(f"{paths.SALT_CONFIG}/grains", "w", encoding="utf-8") as file:
        file.write(job["grains"] or "{}")
    opts: dict[str, Any] = salt.config.minion_config(f"{paths.SALT_CONFIG}/minion")
    # What `salt-call --local` sets, and that the file server need not scan for changes.
    opts.update({"local": True, "caller": True, "__cli": "salt-call", "__fs_update": True})
    return opts


def sync_custom_modules(opts: dict[str, Any], job: Job) -> None:
    environments = [job["saltenv"] or "base"] if job["mods"] else list(job["fileRoots"])
    present: set[str] = set()
    for environment in environments:
        reads.record("listing", environment, "_")
        with reads.untracked():
            present.update(name for root in job["fileRoots"].get(environment, []) for name in os.listdir(root))
    for kind in MODULE_KINDS:
        if f"_{kind}" in present:
            salt.utils.extmods.sync(opts, kind, saltenv=environments)


def load_grains_and_pillar(opts: dict[str, Any]) -> None:
    opts["grains"] = salt.loader.grains(opts)
    source = salt.pillar.get_pillar(opts, opts["grains"], opts["id"], opts["saltenv"], pillarenv=opts["pillarenv"])
    opts["pillar"] = source.compile_pillar()


def apply(opts: dict[str, Any], job: Job) -> Any:
    """Returns Salt's results by state, or its list of errors."""
    context: dict[str, Any] = {}
    utils = salt.loader.utils(opts, context=context)
    functions = salt.loader.minion_mods(opts, utils=utils, context=context)
    arguments: dict[str, Any] = {"concurrent": True}
    if job["saltenv"]:
        arguments["saltenv"] = job["saltenv"]
    if job["mods"] is None:
        return functions["state.highstate"](**arguments)
    return functions["state.sls"](job["mods"], **arguments)
