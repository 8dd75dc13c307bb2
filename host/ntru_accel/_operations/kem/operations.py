"""The three operations, on a chunk of a batch: host steps around the device's products.

Every operand is a plain array, so no device sees a weight. A key is the operand that a batch
shares, which a device then loads or prepares once. Arithmetic here is in place, or into a
`secret_array`, so that NumPy leaves no copy of a secret behind.
"""

from __future__ import annotations

import hmac
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._runtime import host_code
from ..._runtime.device import Device
from ..._runtime.scheduler import Job
from ..._support.errors import InvalidInput, RandomnessError, Unsupported
from ..._support.wiping import secret_array, secret_copy, secret_like
from ..operands import Residues
from ..packed import Octets
from ..product import Centre, Product
from .model import Steps
from .native import NativeSteps
from .parameters import Parameters

_NEWTON_STEPS = 4  # Each squares the modulus: from 2 to 2^16.
_ONE, _THREE = np.uint16(1), np.uint16(3)


@dataclass(frozen=True, repr=False, eq=False)
class Secret:
    """A private key: f, the inverses fp of f modulo 3 and hq of h modulo q, and s."""

    f: Residues
    fp: Residues
    hq: Residues
    s: Octets


class Scheme:
    def __init__(self, parameters: Parameters, device: Device) -> None:
        self.parameters, self.device = parameters, device

    @cached_property
    def _steps(self) -> Steps:
        """A pool's caller never asks for them, and so needs no compiler."""
        native = host_code(partial(NativeSteps, self.parameters), self.device)
        return native or Steps(self.parameters)

    def check_device(self, operation: str, *, dense: bool) -> None:
        """Ask the device about the operation's hardest product, before any is run."""
        n, q = self.parameters.n, self.parameters.q
        hardest = np.full(n, q // 2 if dense else 1, np.uint16)
        self.device._check_open()
        if (refusal := self.device._refusal(n, q, hardest)) is not None:
            if self.device.overlay is not None:
                refusal += (
                    f", as can any mac overlay with at least coefficient_bits = "
                    f"{self.parameters.bits} and max_n = {n}"
                )
            raise Unsupported(f"{operation} with {self.parameters.name}: {refusal}")

    def generate(self, coins: Octets, s: Octets) -> Job[list[tuple[Residues, Secret]]]:
        """Return h and the private key for each row."""
        f, fp, g = self._steps.sample_keys(coins)
        if not (_any(f) & _any(g)).all():
            raise RandomnessError("rng is not random: it gave a key of zeros")
        big_g = g
        if self.parameters.is_hrss:  # Times x - 1.
            big_g = secret_like(g)
            big_g[:, 0], big_g[:, 1:] = g[:, -1], g[:, :-1]
            big_g -= g
        big_g *= _THREE
        v = yield from self._inverse((yield from self._times(big_g, f)))
        h = yield from self._times((yield from self._times(v, big_g)), big_g)
        hq = yield from self._times((yield from self._times(v, f)), f)
        hq -= secret_copy(hq[:, -1:])
        hq &= np.uint16(self.parameters.q - 1)
        # Copies, so that one key keeps no other key's secrets alive.
        return [
            (h[row].copy(), Secret(*(secret_copy(part[row]) for part in (f, fp, hq, s))))
            for row in range(len(h))
        ]

    def encapsulate(self, h: Residues, coins: Octets) -> Job[tuple[Octets, Octets]]:
        """Return the ciphertexts and the shared secrets."""
        r, lifted, secrets = self._steps.sample_messages(coins)
        if not _any(r).all():
            raise RandomnessError("rng is not random: it gave an r of zeros")
        c = yield from self._times(h, r, add=lifted)
        return self._steps.packq(c), secrets

    def decapsulate(self, key: Secret, ciphertexts: Octets) -> Job[Octets]:
        c = self._steps.unpackq(ciphertexts)
        a = yield from self._times(key.f, c, mod3=True)
        a -= _ONE  # Equal modulo Phi, and in -1..1, so that a*fp stays below q/2.
        m = yield from self._times(key.fp, a, mod3=True)
        r = yield from self._times(key.hq, self._steps.remove_messages(c, m))
        return self._steps.choose_secrets(r, m, ciphertexts, key.s)

    def public_bytes(self, h: Residues) -> bytes:
        return self._steps.packq(h[np.newaxis]).tobytes()

    def private_bytes(self, key: Secret) -> bytes:
        return self._private_octets(key).tobytes()

    def _private_octets(self, key: Secret) -> Octets:
        parts = [self._steps.pack3(ternary[np.newaxis])[0] for ternary in (key.f, key.fp)]
        parts += [self._steps.packq(key.hq[np.newaxis])[0], key.s]
        return np.concatenate(parts, out=secret_array(self.parameters.private_key_size, np.uint8))

    def read_public(self, data: bytes) -> Residues:
        h: Residues = self._steps.unpackq(np.frombuffer(data, np.uint8)[np.newaxis])[0]
        if self.public_bytes(h) != data:
            raise InvalidInput("the public key is corrupt: the spare bits of its last byte are set")
        if (h[:-1] == h[0]).all():  # The last coefficient is not stored.
            values = "one value" if h[0] else "zeros"
            raise InvalidInput(f"the public key is all {values}, which would hide nothing")
        return h

    def read_private(self, data: bytes) -> Job[tuple[Residues, Secret]]:
        """Return h, which the key holds only as its inverse, and the key.

        A damaged key would give wrong secrets with no error, so its parts must agree.
        """
        n, q, size = self.parameters.n, self.parameters.q, self.parameters.ternary_size
        edges = [2 * size, 2 * size + self.parameters.dense_size]
        ternaries, dense, s = np.split(np.frombuffer(data, np.uint8), edges)
        f, fp = self._steps.unpack3(ternaries.reshape(2, size))
        hq = self._steps.unpackq(dense[np.newaxis])
        hq[:, -1] = 0
        key = Secret(f, fp, hq[0], secret_copy(s))

        # Of the inverses modulo Phi, h is the one whose coefficients sum to zero.
        v = (yield from self._inverse(hq))[0]
        mean = v.sum(dtype=np.uint16, keepdims=True) * np.uint16(pow(n, -1, q))
        h = (v - mean) & np.uint16(q - 1)
        g = yield from self._times(h, f)
        g *= np.uint16(pow(3, -1, q))
        if self.parameters.is_hrss:
            g = np.cumsum(g, dtype=np.uint16, out=secret_like(g))  # Divides by 1 - x.
        g_is_zero = not _any(g)
        g += _ONE
        g &= np.uint16(q - 1)

        # f*fp is 1 modulo 3 and Phi if every difference here is -3 or 0.
        differences = yield from self._times(f, fp, mod3=True)
        differences -= differences[-1]
        differences[:1] -= _ONE
        checks = (
            hmac.compare_digest(self._private_octets(key).data, data),
            not _any(differences * (differences + _THREE)),
            not g_is_zero,
            not _any(g >= _THREE),
        )
        if not all(checks):
            raise InvalidInput("the private key is corrupt: its parts do not agree")
        return h, key

    def _inverse(self, a: Residues) -> Job[Residues]:
        """Modulo q and Phi, by Newton's step v <- v (2 - a v)."""
        v = self._steps.invert_mod2(a)
        two = np.zeros(self.parameters.n, np.uint16)
        two[0] = 2
        minus_a = np.negative(a, out=secret_like(a))
        for _ in range(_NEWTON_STEPS):
            v = yield from self._times(v, (yield from self._times(minus_a, v, add=two)))
        return v

    def _times(
        self, a: Residues, b: Residues, *, add: Residues | None = None, mod3: bool = False
    ) -> Job[Residues]:
        """a*b + add modulo q. With `mod3`, that is then centred and reduced to 0..2."""
        centre = Centre.HALF_NEGATIVE if mod3 else None
        product = Product.checked(
            a, b, self.parameters.q, add, centre=centre, hides_weight=True, secret=True
        )
        result: Residues = yield lambda: self.device._run(product)
        return result


def _any(values: NDArray[Any]) -> NDArray[np.bool_]:
    """Along the last axis. Unlike `any`, it does not stop at the first."""
    found: NDArray[np.bool_] = np.bitwise_or.reduce(values, axis=-1, dtype=np.uint16) != 0
    return found
