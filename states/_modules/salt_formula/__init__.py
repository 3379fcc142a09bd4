"""The logic of the `salt` states. `defaults` is always salt/defaults.yaml."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import yaml
from salt.exceptions import SaltInvocationError

# Salt runs this file under another name, so a relative import would fail.
from salt_formula import certificates, features, installation, translation
from salt_formula.pillar import Options, Pillar

if TYPE_CHECKING:  # Salt's loader sets these
    __pillar__: dict[str, Any] = {}
    __salt__: dict[str, Callable[..., Any]] = {}


def is_wanted(section: str) -> bool:
    return Pillar(__pillar__).wants(section)


def source(defaults: Options) -> Options:
    return installation.source(Pillar(__pillar__), defaults["venv"])


def role(name: str, defaults: Options) -> Options:
    """The role's defaults with pillar over them, and for an enabled role all that follows from its pillar."""
    pillar = Pillar(__pillar__)
    settings = {key: pillar.setting(name, key, default) for key, default in defaults[name].items()}
    if not settings["enabled"]:
        return settings
    for key in ("package", "service", "config"):
        if not isinstance(settings[key], dict) or not settings[key].keys() <= defaults[name][key].keys():
            raise SaltInvocationError(f"Pillar salt:{name}:{key} takes only {', '.join(defaults[name][key])}.")
        settings[key] = {**defaults[name][key], **settings[key]}
    options = translation.options(pillar, name, defaults)
    return {
        **settings,
        "name": name,
        "options": options,
        # ASCII, so that Salt reads it alike in every locale.
        "text": yaml.safe_dump(options, sort_keys=False, width=2**30),
        "notes": translation.notes(pillar, name, defaults["unlisted_options"]),
        "formulas": features.formulas(pillar, name, defaults),
        "accepted_keys": features.accepted_keys(pillar) if name == "master" else [],
    }


def authorities(defaults: Options) -> dict[str, Options]:
    return certificates.authorities(Pillar(__pillar__), defaults)


def wanted_certificates(defaults: Options) -> dict[str, Options]:
    return certificates.certificates(Pillar(__pillar__), defaults)


def is_installed(program: str) -> bool:
    return installation.is_installed(program)


def runs_the_container(daemon: str) -> bool:
    return installation.runs_the_container(daemon)


def program_has_version(program: str, wanted: str) -> bool:
    """Asks the program, since a package's version is only a label. A Debian revision in `wanted` is ignored."""
    printed = __salt__["cmd.run_stdout"]([program, "--version"], ignore_retcode=True)
    release = re.split(r"[-+~]", wanted)[0]
    return re.search(rf"\s{re.escape(release)}\b", printed) is not None
