"""Telling DER and PEM from a raw key, and PEM's text. der.py reads what they hold."""

from __future__ import annotations

import base64
import re
import textwrap

from .byte_strings import checked_bytes
from .errors import InvalidInput
from .text import text_of

MAX_KEY_BYTES = 1 << 16
"""In any form."""
ENCRYPTED = "this is an encrypted private key: decrypt it with the software that made it"

_BEGIN = b"-----BEGIN "
# So much of the start that a raw key has it by chance less than once in 2^37.
_DER = re.compile(
    rb"""\x30 (?: \x82.. | \x81. | [\0-\x7f] ) (?:
          \x30 (?:\x81)? . \x06 . [\x2a\x2b\x60]        # An algorithm: a public or encrypted key.
        | \x02\x01 [\0\1] \x30 . \x06                   # A version and an algorithm: PKCS#8.
        | \x30 (?: \x82.. | \x81. ) (?: \xa0\x03\x02 | \x02 [\1-\x15] )      # A certificate.
    )""",
    re.DOTALL | re.VERBOSE,
)
_LONG_DER = 300  # From here up, its length takes two bytes.
_BLOCK = re.compile(r"-----BEGIN ([A-Z0-9 ]{1,40})-----((?:(?!-----).)*)(-----END \1-----)?", re.S)
_OUR_LABELS = {
    "PUBLIC KEY": "public",
    "PRIVATE KEY": "private",
    "CERTIFICATE": "public",
    "X509 CERTIFICATE": "public",
}
_SOME_BASE64 = re.compile("[0-9a-zA-Z+/]{32}")


def checked_key_bytes(value: object, name: str) -> bytes:
    """PEM is text, so it alone may come as a str."""
    if isinstance(value, str) and _BEGIN.decode() in value:
        return value.encode(errors="replace")
    return checked_bytes(value, name)


def is_der(data: bytes) -> bool:
    """It may be cut short or damaged further on."""
    return _DER.match(data) is not None and (data[1] == 0x82 or len(data) < _LONG_DER)


def is_container(data: bytes) -> bool:
    """Whether this is DER or PEM. A raw key of the KEM has no header, so a size proves nothing."""
    if _BEGIN in data:
        return True
    if data[:1] == b"\x30":
        return is_der(data)
    return data[:1] >= b"\xfe" and _BEGIN.decode() in text_of(data)  # UTF-16


def pem_of(label: str, der: bytes) -> bytes:
    lines = textwrap.wrap(base64.b64encode(der).decode(), 64)
    return "\n".join([f"-----BEGIN {label}-----", *lines, f"-----END {label}-----", ""]).encode()


def pem_blocks(data: bytes) -> list[tuple[str | None, bytes | InvalidInput]]:
    """The kind of key that each block claims to hold, and its DER or what is wrong with it."""
    blocks = [
        (_OUR_LABELS.get(label) if _SOME_BASE64.search(body) else None, _der_in(label, body, end))
        for label, body, end in _BLOCK.findall(text_of(data))
    ]
    return blocks or [(None, InvalidInput("the PEM is damaged: its BEGIN line is not whole"))]


def _der_in(label: str, body: str, end: str) -> bytes | InvalidInput:
    if label == "ENCRYPTED PRIVATE KEY" or ",ENCRYPTED" in body:
        return InvalidInput(ENCRYPTED)
    if label not in _OUR_LABELS:
        return InvalidInput(f"this PEM's label is {label}, and not that of an NTRU key")
    if not end:
        return InvalidInput(f"the PEM is cut short: it lacks the line -----END {label}-----")
    try:
        return base64.b64decode("".join(body.split()), validate=True)
    except ValueError:
        return InvalidInput(f"the PEM is damaged: its {label} is not whole base64")
