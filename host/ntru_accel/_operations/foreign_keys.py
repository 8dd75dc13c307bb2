"""Keys as other software has them: in DER or PEM, or of a scheme that is not the one wanted.

A raw key that is sound never comes here, since the schemes try their own formats first.
"""

from __future__ import annotations

import math
import struct
from typing import Literal, NamedTuple, TypeAlias, get_args

from .._support.choices import checked_choice
from .._support.containers import MAX_KEY_BYTES, is_container, is_der, pem_blocks, pem_of
from .._support.errors import InvalidInput
from .kem import parameters as kem
from .packing import octets, packed_size, unpack
from .sves.key_formats import has_header, layouts_fitting, public_layout
from .sves.parameters import Q_BITS, REFERENCE, SETS, ParameterSet, Q, Suite

Scheme: TypeAlias = Literal["kem", "sves"]
Kind: TypeAlias = Literal["public", "private"]
Format: TypeAlias = Literal["raw", "der", "pem"]

FORMATS = get_args(Format)

_BOUNCY_CASTLE_KEMS = "1.3.6.1.4.1.22554.5"
_KEM_OIDS = {name: f"{_BOUNCY_CASTLE_KEMS}.5.{number}" for name, number in kem.SET_NUMBERS.items()}
_KEM_SETS = {oid: name for name, oid in _KEM_OIDS.items()}
_SVES_ALGORITHM = "1.3.6.1.4.1.8342.1.1.1.1"
_SVES_OIDS = {each: f"1.3.6.1.4.1.8342.1.1.2.{number}" for number, each in enumerate(SETS, 34)}
_SVES_SETS = {oid: each for each, oid in _SVES_OIDS.items()}

_OTHER_ARCS = {
    f"{_BOUNCY_CASTLE_KEMS}.6": "Kyber (ML-KEM)",
    f"{_BOUNCY_CASTLE_KEMS}.7": "NTRU Prime",
    "2.16.840.1.101.3.4.4": "ML-KEM",
    "1.2.840.113549.1.1": "RSA",
    "1.2.840.10045.2": "elliptic curves",
    "1.3.101": "elliptic curves",
}
# The sizes of raw public and private keys.
_OTHER_SIZES = {
    "ML-KEM-512": (800, 1632),
    "ML-KEM-768": (1184, 2400),
    "ML-KEM-1024": (1568, 3168),
    "NTRU Prime's sntrup653": (994, 1518),
    "NTRU Prime's sntrup761": (1158, 1763),
    "NTRU Prime's sntrup857": (1322, 1999),
    "NTRU Prime's sntrup953": (1505, 2254),
    "NTRU Prime's sntrup1013": (1623, 2417),
    "NTRU Prime's sntrup1277": (2067, 3059),
    "NTRU Prime's ntrulpr653": (897, 1125),
    "NTRU Prime's ntrulpr761": (1039, 1294),
    "NTRU Prime's ntrulpr857": (1184, 1463),
    "NTRU Prime's ntrulpr953": (1349, 1652),
    "NTRU Prime's ntrulpr1013": (1455, 1773),
    "NTRU Prime's ntrulpr1277": (1847, 2231),
}
_JAVA_DEGREES = (439, 743, 1087, 1171, 1499)
_JAVA_SUM = 9  # Its g sums to 1, and its release 1.2 multiplies h by 3 twice.
_WORDS = struct.Struct(">HH")

_ADVICE = {
    ("kem", "public"): "a public key of the KEM, not of NTRUEncrypt: use `ntru-accel seal` or "
    "`ntru-accel kem encapsulate`, or ntru_accel.kem",
    ("kem", "private"): "a private key of the KEM, not of NTRUEncrypt: use `ntru-accel unseal` or "
    "`ntru-accel kem decapsulate`, or ntru_accel.kem",
    ("sves", "public"): "a public key of NTRUEncrypt, not of the KEM: use `ntru-accel encrypt` or "
    "ntru_accel.sves, or make a KEM key with `ntru-accel kem keygen`",
    ("sves", "private"): "a private key of NTRUEncrypt, not of the KEM: use `ntru-accel decrypt` "
    "or ntru_accel.sves, or make a KEM key with `ntru-accel kem keygen`",
}


class _Found(NamedTuple):
    scheme: Scheme
    kind: Kind
    raw: bytes


def checked_format(name: object) -> str:
    return checked_choice(name, "key format", FORMATS)


def raw_key(data: bytes, scheme: Scheme, kind: Kind) -> bytes:
    """Take a key out of its container, or refuse it by name. Other bytes come back as they are."""
    if not is_container(data):
        refuse_by_name(data, scheme)
        return data
    found = _key_in(data, scheme, kind)
    if found.scheme != scheme:
        raise InvalidInput(f"this is {_ADVICE[found.scheme, found.kind]}")
    if found.kind != kind:
        advice = ": `ntru-accel pubkey` writes its public key" if kind == "public" else ""
        raise InvalidInput(f"expected a {kind} key, but this is a {found.kind} key{advice}")
    return found.raw


def scheme_of_private(data: bytes) -> Scheme:
    """Raw keys of the KEM have no header, so whatever is unknown is left for the KEM to refuse."""
    if is_container(data):
        return _key_in(data, "kem", "private").scheme
    return "sves" if has_header(data) else "kem"


def refuse_by_name(data: bytes, scheme: Scheme) -> None:
    """Raise if these raw bytes are known to be something else than a key of that scheme."""
    if data.startswith(kem.SEALED_MAGIC):
        raise InvalidInput("this is a sealed file, not a key")
    if kind := _kind_from_java(data):
        raise InvalidInput(
            f"this looks like a {kind} key of the Java library net.sf.ntru, whose NTRUEncrypt "
            "differs from libntru's and is not supported"
        )
    if has_header(data):
        if scheme == "kem" and (layouts := layouts_fitting(data)):
            raise InvalidInput(f"this is {_ADVICE['sves', layouts[0].kind]}")
        return
    size = len(data)
    if scheme == "sves" and size in kem.KEY_SIZES:
        advice = _ADVICE["kem", kem.KEY_SIZES[size][0]]
        raise InvalidInput(f"its {size} bytes are the size of {advice}")
    others = [
        f"a {get_args(Kind)[sizes.index(size)]} key of {name}"
        for name, sizes in _OTHER_SIZES.items()
        if size in sizes
    ]
    if others:
        raise InvalidInput(
            f"its {size} bytes are the size of {' or '.join(others)}, which is another scheme "
            "than NTRUEncrypt and the NTRU KEM, and is not supported"
        )


def kem_container(raw: bytes, set_name: str, kind: Kind, form: str) -> bytes:
    """As Bouncy Castle writes it."""
    from .._support import der

    key = raw if kind == "public" else der.octet_string(raw)
    return _in_form(der.KeyInfo(kind, _KEM_OIDS[set_name], None, key).encoded(), kind, form)


def sves_container(packed_h: bytes, parameters: ParameterSet, form: str) -> bytes:
    """As the reference library writes it."""
    from .._support import der

    key = der.octet_string(packed_h)
    info = der.KeyInfo("public", _SVES_ALGORITHM, _SVES_OIDS[parameters], key)
    return _in_form(info.encoded(), "public", form)


def _in_form(encoded: bytes, kind: Kind, form: str) -> bytes:
    return encoded if form == "der" else pem_of(f"{kind.upper()} KEY", encoded)


def _key_in(data: bytes, scheme: Scheme, kind: Kind) -> _Found:
    """A PEM file may hold a chain of certificates, or both halves of a pair."""
    if len(data) > MAX_KEY_BYTES:
        raise InvalidInput(f"larger than the limit of {MAX_KEY_BYTES} bytes for a key")
    if is_der(data):
        if isinstance(found := _key_in_der(data), InvalidInput):
            raise found
        return found
    keys, faults = [], []
    for claimed, block in pem_blocks(data):
        try:
            if isinstance(block, InvalidInput):
                raise block
            found = _key_in_der(block)
        except InvalidInput as fault:
            if claimed == kind:  # It may be the key that was meant, so no other stands in for it.
                raise
            found = fault
        if isinstance(found, InvalidInput):
            faults.append(found)
        else:
            keys.append(found)
    wanted = {key for key in keys if (key.scheme, key.kind) == (scheme, kind)}
    if len(wanted) > 1:
        raise InvalidInput(f"the PEM holds {len(wanted)} different {kind} keys: keep only one")
    if faults and not wanted:
        raise faults[0]
    return wanted.pop() if wanted else keys[0]


def _key_in_der(data: bytes) -> _Found | InvalidInput:
    """Damage is raised. The refusal of a sound key of another algorithm is returned."""
    from .._support import der

    info = der.key_info(data)
    scheme: Scheme
    if (name := _KEM_SETS.get(info.algorithm)) is not None:
        scheme, header, sizes = "kem", b"", kem.set_named(name)
        size = sizes.dense_size if info.kind == "public" else sizes.private_key_size
    elif info.algorithm == _SVES_ALGORITHM:
        if info.kind == "private":
            raise InvalidInput("NTRUEncrypt has no PKCS#8 form: give the raw private key")
        if (parameters := _SVES_SETS.get(info.parameter or "")) is None:
            raise InvalidInput(f"this NTRUEncrypt key has an unknown set, {info.parameter}")
        suite = Suite(parameters, REFERENCE)
        scheme, name, header = "sves", parameters.name, public_layout(suite).header
        size = suite.ciphertext_size
    else:
        arcs = (x for arc, x in _OTHER_ARCS.items() if info.algorithm.startswith(f"{arc}."))
        return InvalidInput(
            f"this is a {info.kind} key for {next(arcs, 'another algorithm')} "
            f"(OID {info.algorithm}), not for NTRUEncrypt or the NTRU KEM"
        )
    # All but the newer public keys of Bouncy Castle lie in a further OCTET STRING.
    raw = info.key if len(info.key) <= size else der.from_octet_string(info.key)
    if len(raw) != size:
        raise InvalidInput(f"the DER holds a key of {len(raw)} bytes; {name} needs {size}")
    return _Found(scheme, info.kind, header + raw)


def _kind_from_java(data: bytes) -> Kind | None:
    """net.sf.ntru has libntru's headers. Its F is a number in base 3, or lists of 11-bit places."""
    if len(data) <= _WORDS.size:
        return None
    (n, q), body = _WORDS.unpack_from(data), data[_WORDS.size :]
    if q != Q or n not in _JAVA_DEGREES:
        return None
    if len(body) == packed_size(n, Q_BITS):
        h = unpack(octets(body), n, Q_BITS, "little")
        return "public" if int(h.sum()) % Q == _JAVA_SUM else None
    if layouts_fitting(data) or body[0] > 7:
        return None
    end = 1
    if body[0] & 4:  # Product form.
        for _ in range(3):
            counts = _WORDS.unpack(body[end : end + _WORDS.size].ljust(_WORDS.size, b"\0"))
            end += _WORDS.size + sum(packed_size(count, Q_BITS) for count in counts)
    else:
        end += math.ceil(n * math.log2(3) / 8)
    return "private" if end == len(body) else None
