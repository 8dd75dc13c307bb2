"""The KEM's three operations: the host's steps around a device's products.

Keys: G is 3g for HPS, and 3(x - 1)g for HRSS. v = 1/(Gf), h = vGG, and hq = vff modulo Phi.
Encapsulation: c = rh + lift(m), and the secret is SHA3-256 of r and m, packed as trits.
Decapsulation: m is the centred cf times fp modulo 3, and r = (c - lift(m)) hq, both modulo Phi.

Arithmetic here is in place, or into a `secret_array`, so that NumPy leaves no copy of a secret.
"""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from typing import ClassVar, cast

import numpy as np

from ..._support.errors import RandomnessError
from ..._support.wiping import secret_copy, secret_like
from ..operands import Residues
from ..operation import Attempt, Host, Layout, Operation, Recipe, Results
from ..packed import Octets
from ..product import Product
from .model import ZERO_KEY, ZERO_R, Steps
from .native import NativeSteps
from .parameters import SECRET_SIZE, Parameters
from .ring import ONE, THREE, any_set, invert, times


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class KemOperation(Operation):
    noun: ClassVar[str]

    parameters: Parameters

    def __str__(self) -> str:
        return f"{self.noun} with {self.parameters.name}"

    def hardest_product(self) -> Product:
        n, q = self.parameters.n, self.parameters.q
        r = np.full(n, 1 if isinstance(self, Encapsulation) else q // 2, np.uint16)
        return Product.checked(r, r, q)

    def host_steps(self, host: Host) -> Steps:
        return steps_for(self.parameters, host)

    def run_natively(self, steps: NativeSteps) -> Results:
        """What the recipe does, in one native call."""
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class KeyGeneration(KemOperation):
    """It gives h, and then the private key: f, fp, hq and s."""

    kind, noun = "generate", "key generation"
    operands = ("coins",)
    products_each = 13
    public_results = (0,)

    coins: Octets | None = None
    """Those of f and g, and then s. Without them, whoever runs it draws from its own system."""

    @property
    def layout(self) -> Layout:
        return *[(np.uint16, self.parameters.n)] * 4, (np.uint8, SECRET_SIZE)

    @property
    def largest_share(self) -> int:
        return 128  # The model takes up to 0.1 s for each, so more would be spread unevenly.

    def attempts(self, attempt: Attempt) -> Recipe:
        coins = self.coins
        if coins is None:
            coins = any_steps(self.parameters).fresh_coins(
                self.count, self.parameters.coins_size + SECRET_SIZE
            )
        return (yield from attempt(dataclasses.replace(self, coins=coins)))

    def recipe(self, host: Host) -> Recipe:
        assert self.coins is not None
        steps = self.host_steps(host)
        coins, s = np.hsplit(self.coins, [self.parameters.coins_size])
        f, fp, g = steps.sample_keys(coins)
        if not (any_set(f) & any_set(g)).all():
            raise RandomnessError(ZERO_KEY)
        big_g = g
        if self.parameters.is_hrss:  # Times x - 1.
            big_g = secret_like(g)
            big_g[:, 0], big_g[:, 1:] = g[:, -1], g[:, :-1]
            big_g -= g
        big_g *= THREE
        v = yield from invert(steps, (yield from times(steps, big_g, f)))
        h = yield from times(steps, (yield from times(steps, v, big_g)), big_g)
        hq = yield from times(steps, (yield from times(steps, v, f)), f)
        hq -= secret_copy(hq[:, -1:])
        hq &= np.uint16(self.parameters.q - 1)
        return h, f, fp, hq, s

    def run_natively(self, steps: NativeSteps) -> Results:
        assert self.coins is not None
        room, split = self.room(), self.parameters.coins_size
        steps.call("generate", self.coins[:, :split], into=room)
        room[-1][:] = self.coins[:, split:]
        return room


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Encapsulation(KemOperation):
    """It gives the ciphertexts and the shared secrets."""

    kind, noun = "encapsulate", "encapsulation"
    operands = ("h", "coins")
    public_results = (0,)

    h: Residues | Octets
    """Residues or, as `uint8`, the packed keys that a caller gave for each row."""
    coins: Octets | None = None
    """Without them, whoever runs it draws from its own system."""

    @property
    def layout(self) -> Layout:
        return (np.uint8, self.parameters.dense_size), (np.uint8, SECRET_SIZE)

    @property
    def largest_share(self) -> int:
        return 1536  # Coins take up to 6 kB each.

    def attempts(self, attempt: Attempt) -> Recipe:
        if self.coins is not None or self.backend_draws:
            return (yield from attempt(self))
        coins = any_steps(self.parameters).fresh_coins(self.count, self.parameters.coins_size)
        return (yield from attempt(dataclasses.replace(self, coins=coins)))

    def recipe(self, host: Host) -> Recipe:
        steps, coins = self.host_steps(host), self.coins
        if coins is None:  # They were left to an overlay that has since been swapped.
            coins = steps.fresh_coins(self.count, self.parameters.coins_size)
        r, lifted, secrets = steps.sample_messages(coins)
        if not any_set(r).all():
            raise RandomnessError(ZERO_R)
        h = steps.unpackq(self.packed_h(steps)) if self.h.dtype == np.uint8 else self.h
        c = yield from times(steps, cast("Residues", h), r, add=lifted)
        return steps.packq(c), secrets

    def run_natively(self, steps: NativeSteps) -> Results:
        room = self.room()
        if self.coins is None:
            steps.encapsulate_by_seed(self.packed_h(steps), *room)
        else:
            steps.call("encapsulate", self.coins, self.packed_h(steps), into=room)
        return room

    def packed_h(self, steps: Steps) -> Octets:
        """A vector or a matrix, as `h` is."""
        if self.h.dtype == np.uint8:
            return cast("Octets", self.h)
        return steps.packq(self.h) if self.h.ndim == 2 else steps.packq(self.h[np.newaxis])[0]


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Decapsulation(KemOperation):
    """It gives the shared secrets."""

    kind, noun = "decapsulate", "decapsulation"
    operands = ("h", "f", "fp", "hq", "s", "ciphertexts")
    products_each = 3

    h: Residues
    """The public key, which only an overlay's check needs."""
    f: Residues
    fp: Residues
    hq: Residues
    s: Octets
    ciphertexts: Octets

    @property
    def layout(self) -> Layout:
        return ((np.uint8, SECRET_SIZE),)

    def recipe(self, host: Host) -> Recipe:
        steps = self.host_steps(host)
        c = steps.unpackq(self.ciphertexts)
        a = yield from times(steps, self.f, c, mod3=True)
        a -= ONE  # Equal modulo Phi, and in -1..1, so that a*fp stays below q/2.
        m = yield from times(steps, self.fp, a, mod3=True)
        r = yield from times(steps, self.hq, steps.remove_messages(c, m))
        return (steps.choose_secrets(r, m, self.ciphertexts, self.s),)

    def run_natively(self, steps: NativeSteps) -> Results:
        room = self.room()
        steps.call("decapsulate", self.ciphertexts, self.f, self.fp, self.hq, self.s, into=room)
        return room


def steps_for(parameters: Parameters, host: Host) -> Steps:
    return host.native(NativeSteps, parameters) or Steps(parameters)


def any_steps(parameters: Parameters) -> Steps:
    """For drawing and packing, whose time depends on no value in NumPy either."""
    return steps_for(parameters, Host.NATIVE_OR_NUMPY)
