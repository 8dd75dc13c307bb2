"""Keys as bytes, and the checks on those that are read."""

from __future__ import annotations

import hmac
from dataclasses import dataclass
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from ..._support.containers import is_container
from ..._support.errors import InvalidInput
from ..._support.wiping import secret_array, secret_copy, secret_like
from ..operands import Residues
from ..packed import Octets, Strings
from .model import Steps
from .parameters import SECRET_SIZE, Parameters
from .ring import ONE, THREE, Products, any_set, invert, times

CORRUPT = "the private key is corrupt: its parts do not agree"


@dataclass(frozen=True, repr=False, eq=False)
class Secret:
    """A private key: f, the inverses fp of f modulo 3 and hq of h modulo q, and s."""

    f: Residues
    fp: Residues
    hq: Residues
    s: Octets

    @staticmethod
    def room(n: int) -> Residues:
        """For all four, end to end."""
        return secret_array(3 * n + SECRET_SIZE // 2, np.uint16)

    @classmethod
    def within(cls, room: Residues) -> Secret:
        n = (len(room) - SECRET_SIZE // 2) // 3
        return cls(room[:n], room[n : 2 * n], room[2 * n : 3 * n], room[3 * n :].view(np.uint8))

    @classmethod
    def copied(cls, f: Residues, fp: Residues, hq: Residues, s: Octets) -> Secret:
        """So that a key keeps no other key's secrets alive."""
        own = cls.within(cls.room(len(f)))
        own.f[:], own.fp[:], own.hq[:], own.s[:] = f, fp, hq, s
        return own


def public_bytes(steps: Steps, h: Residues) -> bytes:
    return steps.packq(h[np.newaxis]).tobytes()


def private_bytes(steps: Steps, key: Secret) -> bytes:
    return _private_octets(steps, key).tobytes()


def _private_octets(steps: Steps, key: Secret) -> Octets:
    parts = [steps.pack3(ternary[np.newaxis])[0] for ternary in (key.f, key.fp)]
    parts += [steps.packq(key.hq[np.newaxis])[0], key.s]
    return np.concatenate(parts, out=secret_array(steps.parameters.private_key_size, np.uint8))


def public_fault(parameters: Parameters, data: bytes) -> str | None:
    """What is wrong with a public key of the right size, if anything."""
    bits = parameters.bits
    if data[-1] >> (8 - parameters.spare_bits):
        return "the public key is corrupt: the spare bits of its last byte are set"
    if data[:bits] == data[bits : 2 * bits]:  # Each is eight coefficients.
        whole = int.from_bytes(data, "little")
        if whole >> bits == whole % (1 << bits * (parameters.n - 2)):
            values = "one value" if whole else "zeros"
            return f"the public key is all {values}, which would hide nothing"
    return None


def sound_public_keys(parameters: Parameters, keys: Strings) -> NDArray[np.bool_]:
    """Which have the right size and no fault, and are not DER or PEM that has that size."""

    def is_sound(key: bytes) -> bool:
        return len(key) == size and not public_fault(parameters, key) and not is_container(key)

    size, bits = parameters.dense_size, parameters.bits
    places = 0, bits, size - 1  # These three bytes clear nearly every key.
    if not isinstance(keys, list) and keys.shape[1] == size:
        first, ninth, last = (keys[:, place] for place in places)
    elif isinstance(keys, list) and set(map(len, keys)) == {size}:
        columns = (bytes(map(itemgetter(place), keys)) for place in places)
        first, ninth, last = (np.frombuffer(column, np.uint8) for column in columns)
    else:
        return np.fromiter(map(is_sound, map(bytes, keys)), np.bool_, len(keys))
    sound: NDArray[np.bool_] = last <= 0xFF >> parameters.spare_bits
    # DER starts with 0x30. PEM ends with a newline or a dash.
    may_be_pem = ((last == ord("\n")) | (last == ord("-"))) & (ninth < 0x80)
    for row in np.flatnonzero(sound & ((first == ninth) | (first == 0x30) | may_be_pem)).tolist():
        sound[row] = is_sound(bytes(keys[row]))
    return sound


def read_private(steps: Steps, data: bytes) -> Products[tuple[bytes, Secret]]:
    """Return the packed h, which the key holds only as its inverse, and the key.

    A damaged key would give wrong secrets with no error, so its parts must agree.
    """
    n, q, size = steps.parameters.n, steps.parameters.q, steps.parameters.ternary_size
    edges = [2 * size, 2 * size + steps.parameters.dense_size]
    ternaries, dense, s = np.split(np.frombuffer(data, np.uint8), edges)
    f, fp = steps.unpack3(ternaries.reshape(2, size))
    hq = steps.unpackq(dense[np.newaxis])
    hq[:, -1] = 0
    key = Secret(f, fp, hq[0], secret_copy(s))

    # Of the inverses modulo Phi, h is the one whose coefficients sum to zero.
    v = (yield from invert(steps, hq))[0]
    mean = v.sum(dtype=np.uint16, keepdims=True) * np.uint16(pow(n, -1, q))
    h = (v - mean) & np.uint16(q - 1)
    g = yield from times(steps, h, f)
    g *= np.uint16(pow(3, -1, q))
    if steps.parameters.is_hrss:
        g = np.cumsum(g, dtype=np.uint16, out=secret_like(g))  # Divides by 1 - x.
    g_is_zero = not any_set(g)
    g += ONE
    g &= np.uint16(q - 1)

    # f*fp is 1 modulo 3 and Phi if every difference here is -3 or 0.
    differences = yield from times(steps, f, fp, mod3=True)
    differences -= differences[-1]
    differences[:1] -= ONE
    checks = (
        hmac.compare_digest(_private_octets(steps, key).data, data),
        not any_set(differences * (differences + THREE)),
        not g_is_zero,
        not any_set(g >= THREE),
    )
    if not all(checks):
        raise InvalidInput(CORRUPT)
    return public_bytes(steps, h), key
