"""Keys as bytes, and the checks on those that are read."""

from __future__ import annotations

import hmac
from dataclasses import dataclass

import numpy as np

from ..._support.errors import InvalidInput
from ..._support.wiping import secret_array, secret_copy, secret_like
from ..operands import Residues
from ..packed import Octets
from .model import Steps
from .ring import ONE, THREE, Products, any_set, invert, times


@dataclass(frozen=True, repr=False, eq=False)
class Secret:
    """A private key: f, the inverses fp of f modulo 3 and hq of h modulo q, and s."""

    f: Residues
    fp: Residues
    hq: Residues
    s: Octets


def public_bytes(steps: Steps, h: Residues) -> bytes:
    return steps.packq(h[np.newaxis]).tobytes()


def private_bytes(steps: Steps, key: Secret) -> bytes:
    return _private_octets(steps, key).tobytes()


def _private_octets(steps: Steps, key: Secret) -> Octets:
    parts = [steps.pack3(ternary[np.newaxis])[0] for ternary in (key.f, key.fp)]
    parts += [steps.packq(key.hq[np.newaxis])[0], key.s]
    return np.concatenate(parts, out=secret_array(steps.parameters.private_key_size, np.uint8))


def read_public(steps: Steps, data: bytes) -> Residues:
    h: Residues = steps.unpackq(np.frombuffer(data, np.uint8)[np.newaxis])[0]
    if public_bytes(steps, h) != data:
        raise InvalidInput("the public key is corrupt: the spare bits of its last byte are set")
    if (h[:-1] == h[0]).all():  # The last coefficient is not stored.
        values = "one value" if h[0] else "zeros"
        raise InvalidInput(f"the public key is all {values}, which would hide nothing")
    return h


def read_private(steps: Steps, data: bytes) -> Products[tuple[Residues, Secret]]:
    """Return h, which the key holds only as its inverse, and the key.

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
        raise InvalidInput("the private key is corrupt: its parts do not agree")
    return h, key
