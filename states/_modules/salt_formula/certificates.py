"""Pillar `salt:minion:ca`, the authorities on this node, and `salt:minion:cert`, the certificates that it asks for."""

from __future__ import annotations

from typing import Any

from salt.exceptions import SaltInvocationError

from .pillar import Options, Pillar, file_name

SUBJECT = {"common_name": "CN", "country": "C", "state": "ST", "locality": "L", "organization": "O"}


def _given_authorities(pillar: Pillar) -> dict[str, Options]:
    """A name with nothing under it is an authority with the defaults."""
    given: Options = {name: {} if value is None else value for name, value in pillar.section("salt:minion:ca").items()}
    for name, authority in given.items():
        if not isinstance(authority, dict):
            raise SaltInvocationError(f"Pillar salt:minion:ca:{name} must be a mapping of settings.")
    return given


def authorities(pillar: Pillar, defaults: dict[str, Any]) -> dict[str, Options]:
    """Each certificate authority's files, subject and lifetime, as salt-certificates reads them."""
    found = {}
    for name, authority in _given_authorities(pillar).items():
        folder = f"{defaults['ca']['folder']}/{file_name(name, 'salt:minion:ca')}"
        found[name] = {
            "key_file": authority.get("key_file", f"{folder}/ca.key"),
            "cert_file": authority.get("cert_file", f"{folder}/ca.crt"),
            "subject": {"CN": name}
            | {short: str(authority[key]) for key, short in SUBJECT.items() if key in authority},
            "days": authority.get("days_valid", {}).get("authority", defaults["ca"]["days_valid"]["authority"]),
        }
    return found


def add_authorities(pillar: Pillar, options: Options, defaults: dict[str, Any]) -> None:
    if authorities(pillar, defaults) or certificates(pillar, defaults):
        options.setdefault("features", {}).setdefault("x509_v2", True)  # Salt 3006 has it off
    types = defaults["ca"]["policy_types"]
    for name, files in authorities(pillar, defaults).items():
        options.setdefault("certificate_authorities", {})[name] = files
        authority = _given_authorities(pillar)[name]
        days = authority.get("days_valid", {}).get("certificate", defaults["ca"]["days_valid"]["certificate"])
        for policy_name, policy in authority.get("signing_policy", {}).items():
            kind = policy.pop("type", "v3_edge_cert_server")
            if kind not in types or "minions" not in policy:
                raise SaltInvocationError(
                    f"Pillar salt:minion:ca:{name}:signing_policy:{policy_name} needs `minions`, the ids that "
                    f"it signs for, and a `type` among {', '.join(types)}."
                )
            options.setdefault("x509_signing_policies", {})[f"{name}_{policy_name}"] = {
                "signing_private_key": files["key_file"],
                "signing_cert": files["cert_file"],
                "days_valid": days,
                **defaults["ca"]["every_policy"],
                **types[kind],
                **policy,
            }


def certificates(pillar: Pillar, defaults: dict[str, Any]) -> dict[str, Options]:
    """Each certificate's settings, with the defaults filled in."""
    found = {}
    for name, given in pillar.section("salt:minion:cert").items():
        if not isinstance(given, dict) or not {"host", "authority"} <= given.keys():
            raise SaltInvocationError(
                f"Pillar salt:minion:cert:{name} needs `authority`, and `host`: the id of the minion that holds it."
            )
        file_name(name, "salt:minion:cert")
        cert = {
            **defaults["cert"],
            "common_name": name,
            "key_file": f"/etc/ssl/private/{name}.key",
            "cert_file": f"/etc/ssl/certs/{name}.crt",
            "ca_file": f"/etc/ssl/certs/ca-{given['authority']}.crt",
            **given,
        }
        names = cert.get("alternative_names") or [f"DNS:{cert['common_name']}"]
        cert["alternative_names"] = [each.strip() for each in (names.split(",") if isinstance(names, str) else names)]
        cert["policy"] = f"{cert['authority']}_{cert['signing_policy']}"
        found[name] = cert
    return found
