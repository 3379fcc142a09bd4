"""SCRAM verifiers (RFC 5802), made here so that the server, its log and its WAL never see a password."""

import base64
import hashlib
import hmac
import os
import re
import stringprep
import unicodedata

_VERIFIER = re.compile(r"SCRAM-SHA-256\$(\d+):([\w+/=]+)\$[\w+/=]+:[\w+/=]+")
_PROHIBITED = (
    stringprep.in_table_a1,
    stringprep.in_table_c21_c22,
    stringprep.in_table_c3,
    stringprep.in_table_c4,
    stringprep.in_table_c5,
    stringprep.in_table_c6,
    stringprep.in_table_c7,
    stringprep.in_table_c8,
    stringprep.in_table_c9,
)


def _prepare(password: str) -> str:
    """SASLprep as PostgreSQL does it: a password that the profile rejects is used as it is."""
    spaced = (" " if stringprep.in_table_c12(char) else char for char in password)
    mapped = "".join(char for char in spaced if not stringprep.in_table_b1(char))
    if not mapped or any(table(char) for char in mapped for table in _PROHIBITED):
        return password
    right_to_left = [stringprep.in_table_d1(char) for char in mapped]
    well_ordered = right_to_left[0] and right_to_left[-1] and not any(map(stringprep.in_table_d2, mapped))
    return password if any(right_to_left) and not well_ordered else unicodedata.normalize("NFKC", mapped)


def verifier(password: str, stored: str | None) -> str:
    """What to store for the password: `stored` itself if that already matches."""
    if _VERIFIER.fullmatch(password) or re.fullmatch(r"md5[0-9a-f]{32}", password):
        return password
    old = _VERIFIER.fullmatch(stored or "")
    if old and _derive(password, base64.b64decode(old[2]), int(old[1])) == stored:
        return old[0]
    return _derive(password, os.urandom(16), 4096)


def _derive(password: str, salt: bytes, rounds: int) -> str:
    salted = hashlib.pbkdf2_hmac("sha256", _prepare(password).encode(), salt, rounds)
    stored_key = hashlib.sha256(hmac.digest(salted, b"Client Key", "sha256")).digest()
    server_key = hmac.digest(salted, b"Server Key", "sha256")
    parts = [base64.b64encode(part).decode() for part in (salt, stored_key, server_key)]
    return f"SCRAM-SHA-256${rounds}:{parts[0]}${parts[1]}:{parts[2]}"
