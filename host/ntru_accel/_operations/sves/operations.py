"""SVES encryption and decryption. model.py explains the steps and the names."""

from __future__ import annotations

import dataclasses
from collections.abc import Generator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..._support.errors import RandomnessError
from ..._support.wiping import secret_array
from ..operands import Residues, Small, Sparse, from_factors, gpu_of, put_rows, to_host
from ..operation import Attempt, Host, Layout, Operation, Recipe, Results
from ..packed import ABSENT, Octets, Packed
from ..product import Product
from ..randomness import Draw, drawn
from .model import Steps
from .native import NativeSteps
from .parameters import Q, Suite

# An attempt fails the dm0 test at most 15% of the time (EES449EP1), and 0.15^64 < 2^-170.
MAX_ATTEMPTS = 64


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class SvesOperation(Operation):
    suite: Suite
    h: Residues
    """For an encryption it may have a row for each item."""

    def __str__(self) -> str:
        return f"{type(self).__name__.lower()} with {self.suite}"

    def hardest_product(self) -> Product:
        halves = [np.arange(2 * d).reshape(2, d) for d in self.suite.parameters.d]
        return Product.checked(self.h, from_factors([Sparse(*each) for each in halves]), Q)

    def host_steps(self, host: Host) -> Steps:
        return host.native(NativeSteps, self.suite) or Steps(self.suite)


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Encryption(SvesOperation):
    """It gives the ciphertexts, and which of them passed the dm0 test. The rest need a fresh b."""

    kind = "encrypt"
    operands = ("h", "messages", "bs")
    public_results = (0, 1)

    messages: Packed
    """Of valid lengths, with `max_message_size` columns, or with fewer if they are `borrowed`."""
    bs: Octets | None = None
    """Without them, whoever runs it draws from its own system until every row passes."""

    @property
    def layout(self) -> Layout:
        return (np.uint8, self.suite.ciphertext_size), (np.bool_,)

    @property
    def largest_share(self) -> int:
        return 2048 if self.h.ndim == 2 else super().largest_share  # A key takes up to 3 kB.

    def attempts(self, attempt: Attempt, draw: Draw | None = None) -> Recipe:
        if self.bs is not None:
            return (yield from attempt(self))

        def fresh(h: Residues, messages: Packed, into: Results | None = None) -> Recipe:
            bs = None
            if draw is None and not self.backend_draws:
                bs = secret_array((len(messages), self.suite.b_size), np.uint8)
                public_steps(self.suite).randomise(bs)
            elif draw is not None:
                bs = drawn(draw, len(messages), self.suite.b_size)
            return attempt(
                dataclasses.replace(
                    self, count=len(messages), h=h, messages=messages, bs=bs, into=into
                )
            )

        # Retries overwrite the attempts that fail, so this memory needs no wiping.
        room = self.into or (None if self.backend_draws else self.room_to_keep(self.count))
        ciphertexts, passed = yield from fresh(self.h, self.messages, room)
        for made in range(1, MAX_ATTEMPTS + 1):
            with gpu_of(passed):
                if passed.all():
                    return ciphertexts, passed
                failed = to_host(np.flatnonzero(~passed))
            if made < MAX_ATTEMPTS:
                h = self.h[failed] if self.h.ndim == 2 else self.h
                again = yield from fresh(h, self.messages.take(failed))
                for result, rows in zip((ciphertexts, passed), again, strict=True):
                    put_rows(result, failed, rows)
        raise all_attempts_failed()

    def recipe(self, host: Host) -> Recipe:
        assert self.bs is not None
        steps = self.host_steps(host)
        r, faults = steps.draw(self.h, self.messages, self.bs)
        (blinded,) = yield Product.checked(self.h, r, Q, secret=True)
        return steps.seal(self.h, self.messages, self.bs, blinded, faults), faults == 0

    def run_natively(self, steps: NativeSteps, variable_time: bool) -> Results:
        assert self.bs is not None
        ciphertexts, _ = self.room()
        faults = steps.encrypt(self.h, self.messages, self.bs, ciphertexts, variable_time)
        return ciphertexts, faults == 0


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Decryption(SvesOperation):
    """It gives the messages and their lengths, which are `ABSENT` where any check fails."""

    kind = "decrypt"
    operands = ("h", "f", "ciphertexts")
    products_each = 2

    f: Small
    """F, where the private key is 1 + 3F."""
    ciphertexts: Packed
    """With `ciphertext_size` columns. One of another length is rejected like any other."""

    @property
    def layout(self) -> Layout:
        return (np.uint8, self.suite.max_message_size), (np.int32,)

    def recipe(self, host: Host) -> Recipe:
        candidates, faults = yield from self.unchecked(host)
        return self.released(candidates, faults == 0)

    def unchecked(self, host: Host) -> Generator[Operation, Results, tuple[Packed, Octets]]:
        """Every step runs on every row. Both results are oracles for the private key."""
        steps, centre = self.host_steps(host), self.suite.dialect.centre
        e, faults = steps.unpack(self.h, self.ciphertexts.data)
        # f*e = 3 r*g + m' + 3 F*m' is small enough not to wrap modulo q, and it is m' modulo 3.
        (masked,) = yield Product.checked(e, self.f, Q, e, triple=True, centre=centre, secret=True)
        candidates, blinded, r = steps.open(self.h, e, masked, faults)
        del masked
        (again,) = yield Product.checked(self.h, r, Q, secret=True)
        steps.confirm(blinded, again, faults)
        return candidates, faults

    def run_natively(self, steps: NativeSteps, variable_time: bool) -> Results:
        candidates = Packed(*self.room())
        faults = steps.decrypt(self.h, self.f, self.ciphertexts.data, candidates, variable_time)
        return self.released(candidates, faults == 0)

    def released(self, candidates: Packed, accepted: NDArray[np.bool_]) -> Results:
        accepted = accepted & (self.ciphertexts.lengths == self.suite.ciphertext_size)
        candidates.data[~accepted] = 0  # What was rejected is an oracle for the private key.
        return candidates.data, np.where(accepted, candidates.lengths, np.int32(ABSENT))


def all_attempts_failed() -> RandomnessError:
    return RandomnessError(f"rng is not random: {MAX_ATTEMPTS} attempts at one message all failed")


def public_steps(suite: Suite) -> Steps:
    """For public keys and coins, where NumPy's timing reveals nothing either."""
    return Host.NATIVE_OR_NUMPY.native(NativeSteps, suite) or Steps(suite)
