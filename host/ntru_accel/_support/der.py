"""Keys in SubjectPublicKeyInfo (RFC 5280), X.509 certificates and PKCS#8 (RFC 5958).

Import this only when needed, since pyasn1 takes a while to load.
"""

# mypy: disable-error-code="import-untyped"
from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

from pyasn1.codec.der import decoder, encoder
from pyasn1.type import univ

from .containers import ENCRYPTED
from .errors import InvalidInput

_DAMAGED = "the DER is damaged or cut short, or is no key or certificate"
_LONGEST_OID = 64

# The first byte of each kind of field.
_INTEGER, _BITS, _OCTETS, _OID, _SEQUENCE = b"\x02", b"\x03", b"\x04", b"\x06", b"\x30"
_VERSION = b"\xa0"


@dataclass(frozen=True, repr=False)
class KeyInfo:
    kind: Literal["public", "private"]
    algorithm: str
    parameter: str | None
    """The algorithm's parameter, if that is an OID too."""
    key: bytes

    def encoded(self) -> bytes:
        oids = [univ.ObjectIdentifier(oid) for oid in (self.algorithm, self.parameter) if oid]
        if self.kind == "public":
            return _encoded(_sequence(*oids), univ.BitString.fromOctetString(self.key))
        return _encoded(univ.Integer(0), _sequence(*oids), univ.OctetString(self.key))


def key_info(data: bytes) -> KeyInfo:
    """Of a certificate, only the structure around the key is read."""
    fields = _fields(data)
    if _tags(fields) == _SEQUENCE + _SEQUENCE + _BITS:
        signed = _fields(fields[0])
        signed = signed[1:] if _tags(signed).startswith(_VERSION) else signed
        # The serial number, the signature's algorithm, the issuer, the dates, the subject, the key.
        if not _tags(signed).startswith(_INTEGER + 5 * _SEQUENCE):
            raise InvalidInput("the certificate is damaged, or is only a request for one")
        fields = _fields(signed[5])
    if _tags(fields) == _SEQUENCE + _BITS:
        bits = _decoded(fields[1], univ.BitString())
        if len(bits) % 8 == 0:
            return KeyInfo("public", *_algorithm(fields[0]), bits.asOctets())
    elif _tags(fields).startswith(_INTEGER + _SEQUENCE + _OCTETS):
        if _decoded(fields[0], univ.Integer()) in (0, 1):
            return KeyInfo("private", *_algorithm(fields[1]), from_octet_string(fields[2]))
    elif _tags(fields) == _SEQUENCE + _OCTETS:
        raise InvalidInput(ENCRYPTED)
    raise InvalidInput(_DAMAGED)


def octet_string(data: bytes) -> bytes:
    return bytes(encoder.encode(univ.OctetString(data)))


def from_octet_string(data: bytes) -> bytes:
    return bytes(_decoded(data, univ.OctetString()))


def _algorithm(data: bytes) -> tuple[str, str | None]:
    fields = _fields(data)
    if not _tags(fields).startswith(_OID) or len(fields) > 2:
        raise InvalidInput(_DAMAGED)
    return _oid(fields[0]), _oid(fields[1]) if _tags(fields) == 2 * _OID else None


def _oid(data: bytes) -> str:
    if len(data) > _LONGEST_OID:
        raise InvalidInput(_DAMAGED)
    return str(_decoded(data, univ.ObjectIdentifier()))


def _fields(sequence: bytes) -> list[bytes]:
    """Each stays encoded, so no depth of nesting costs anything."""
    return list(map(bytes, _decoded(sequence, univ.SequenceOf(componentType=univ.Any()))))


def _tags(fields: list[bytes]) -> bytes:
    return b"".join(field[:1] for field in fields)


def _decoded(data: bytes, kind: Any) -> Any:
    try:
        value, rest = decoder.decode(data, kind)
    except Exception:  # Absurd lengths raise Python's own errors, and pyasn1's may quote the key.
        value = None
    if value is None:
        raise InvalidInput(_DAMAGED)
    if rest.strip():  # An editor may have added a line ending.
        raise InvalidInput(f"the DER is damaged: {len(rest)} bytes follow its end")
    return value


def _sequence(*fields: Any) -> Any:
    sequence = univ.Sequence()
    for position, field in enumerate(fields):
        sequence.setComponentByPosition(position, field)
    return sequence


def _encoded(*fields: Any) -> bytes:
    return bytes(encoder.encode(_sequence(*fields)))
