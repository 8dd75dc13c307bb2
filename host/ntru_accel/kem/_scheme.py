"""The three operations, on a chunk of a batch: host steps around the device's products.

Every operand is a plain array, so no device sees a weight. A key is the operand that a batch
shares, which a device then loads or prepares once.
"""

from __future__ import annotations

import hmac
from dataclasses import dataclass

import numpy as np

from .._devices.base import Device
from .._errors import InvalidInput, RandomnessError, Unsupported
from .._packed import Octets
from .._pipeline import Job
from .._ring.operands import Residues
from .._ring.product import Centre, Product
from ._native_steps import steps_for
from ._parameters import Parameters
from ._polynomials import times_x_minus_one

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
        self._steps = steps_for(parameters, device)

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
        if not (f.any(axis=1) & g.any(axis=1)).all():
            raise RandomnessError("rng is not random: it gave a key of zeros")
        big_g: Residues = _THREE * (times_x_minus_one(g) if self.parameters.is_hrss else g)
        v = yield from self._inverse((yield from self._times(big_g, f)))
        h = yield from self._times((yield from self._times(v, big_g)), big_g)
        hq = yield from self._times((yield from self._times(v, f)), f)
        hq = (hq - hq[:, -1:]) & np.uint16(self.parameters.q - 1)
        # Copies, so that one key keeps no other key's secrets alive.
        return [
            (h[row].copy(), Secret(*(part[row].copy() for part in (f, fp, hq, s))))
            for row in range(len(h))
        ]

    def encapsulate(self, h: Residues, coins: Octets) -> Job[tuple[Octets, Octets]]:
        """Return the ciphertexts and the shared secrets."""
        r, lifted, secrets = self._steps.sample_messages(coins)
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
        ternaries = self._steps.pack3(np.stack([key.f, key.fp]))
        return ternaries.tobytes() + self.public_bytes(key.hq) + key.s.tobytes()

    def read_public(self, data: bytes) -> Residues:
        h: Residues = self._steps.unpackq(np.frombuffer(data, np.uint8)[np.newaxis])[0]
        if self.public_bytes(h) != data:
            raise InvalidInput("the public key is corrupt: the spare bits of its last byte are set")
        if not h.any():
            raise InvalidInput("the public key is all zeros, which would hide nothing")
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
        key = Secret(f, fp, hq[0], s)

        # Of the inverses modulo Phi, h is the one whose coefficients sum to zero.
        v = (yield from self._inverse(hq))[0]
        mean = v.sum(dtype=np.uint16, keepdims=True) * np.uint16(pow(n, -1, q))
        h = (v - mean) & np.uint16(q - 1)
        g = (yield from self._times(h, f)) * np.uint16(pow(3, -1, q))
        if self.parameters.is_hrss:
            g = np.cumsum(g, dtype=np.uint16)  # Divides by 1 - x.
        one = yield from self._times(f, fp, mod3=True)
        one = (one + _THREE - one[-1:]) % _THREE
        checks = (
            hmac.compare_digest(self.private_bytes(key), data),
            np.array_equal(one, np.arange(n) == 0),
            bool(g.any() & np.all((g + _ONE) & np.uint16(q - 1) < 3)),
        )
        if not all(checks):
            raise InvalidInput("the private key is corrupt: its parts do not agree")
        return h, key

    def _inverse(self, a: Residues) -> Job[Residues]:
        """Modulo q and Phi, by Newton's step v <- v (2 - a v)."""
        v = self._steps.invert_mod2(a)
        two = np.zeros(self.parameters.n, np.uint16)
        two[0] = 2
        for _ in range(_NEWTON_STEPS):
            v = yield from self._times(v, (yield from self._times(-a, v, add=two)))
        return v

    def _times(
        self, a: Residues, b: Residues, *, add: Residues | None = None, mod3: bool = False
    ) -> Job[Residues]:
        """a*b + add modulo q. With `mod3`, that is then centred and reduced to 0..2."""
        centre = Centre.HALF_NEGATIVE if mod3 else None
        product = Product.checked(a, b, self.parameters.q, add, centre=centre, hides_weight=True)
        result: Residues = yield lambda: self.device._run(product)
        return result
