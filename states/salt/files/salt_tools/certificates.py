"""salt-certificates ROLE: makes salt-api's certificate (master) or the authorities (minion), if they are missing."""

from __future__ import annotations

import datetime
import ipaddress
import os
import socket
import sys
from pathlib import Path
from typing import Any

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.x509.oid import NameOID

from salt_tools import files
from salt_tools.options import configured

API_DAYS = 3650
SUBJECT_PARTS = {
    "C": NameOID.COUNTRY_NAME,
    "ST": NameOID.STATE_OR_PROVINCE_NAME,
    "L": NameOID.LOCALITY_NAME,
    "O": NameOID.ORGANIZATION_NAME,
    "CN": NameOID.COMMON_NAME,
}
SIGNS_CERTIFICATES = x509.KeyUsage(
    digital_signature=False,
    content_commitment=False,
    key_encipherment=False,
    data_encipherment=False,
    key_agreement=False,
    key_cert_sign=True,
    crl_sign=True,
    encipher_only=False,
    decipher_only=False,
)


def new_key(path: str, owner: str | None, bits: int = 2048) -> rsa.RSAPrivateKey:
    key = rsa.generate_private_key(65537, bits)
    text = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
    )
    files.write(path, text, 0o400, owner)
    return key


def _self_sign(
    key_file: str,
    cert_file: str,
    subject: dict[str, str],
    days: int,
    owner: str | None,
    *extensions: x509.ExtensionType,
) -> None:
    if os.path.exists(cert_file):
        if not os.path.exists(key_file):
            sys.exit(f"{cert_file} is there but its key, {key_file}, is not. Give both, or neither.")
        return
    if not all(files.is_writable(os.path.dirname(path)) for path in (key_file, cert_file)):
        sys.exit(f"{cert_file} is missing and cannot be made. Mount it with its key, or make the folder writable.")
    is_authority = SIGNS_CERTIFICATES in extensions
    key: Any = (
        serialization.load_pem_private_key(Path(key_file).read_bytes(), None)
        if os.path.exists(key_file)
        else new_key(key_file, owner, 3072 if is_authority else 2048)
    )
    name = x509.Name([x509.NameAttribute(oid, subject[part]) for part, oid in SUBJECT_PARTS.items() if part in subject])
    now = datetime.datetime.now(datetime.timezone.utc)
    # It starts an hour ago, for clients whose clock is behind.
    start, end = now - datetime.timedelta(hours=1), now + datetime.timedelta(days=days)
    builder = x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number(), start, end)
    builder = builder.add_extension(x509.BasicConstraints(ca=is_authority, path_length=None), critical=True)
    for extension in (x509.SubjectKeyIdentifier.from_public_key(key.public_key()), *extensions):
        builder = builder.add_extension(extension, critical=extension is SIGNS_CERTIFICATES)
    files.write(cert_file, builder.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM), 0o644, owner)
    print(f"Made {cert_file}")


def make_for_api(api: dict[str, Any], owner: str | None) -> None:
    if api.get("disable_ssl"):
        return
    if not {"ssl_key", "ssl_crt"} <= api.keys():
        sys.exit("salt-api needs ssl_key and ssl_crt. Files that are missing there are made.")
    host = socket.gethostname()
    names = [x509.DNSName(host), x509.DNSName("localhost"), x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]
    _self_sign(api["ssl_key"], api["ssl_crt"], {"CN": host[:64]}, API_DAYS, owner, x509.SubjectAlternativeName(names))


def make_authorities(authorities: dict[str, dict[str, Any]], owner: str | None) -> None:
    for each in authorities.values():
        _self_sign(each["key_file"], each["cert_file"], each["subject"], each["days"], owner, SIGNS_CERTIFICATES)


def main(arguments: list[str]) -> None:
    if arguments not in (["master"], ["minion"]):
        sys.exit("usage: salt-certificates master|minion")
    options = configured(arguments[0])
    if "rest_cherrypy" in options:
        make_for_api(options["rest_cherrypy"], options.get("user"))
    make_authorities(options.get("certificate_authorities", {}), options.get("user"))
