"""calls.txt for shell/tops/bench.hpp: the overlay's own commands and the NumPy model's results."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..._hardware import Overlay, engine_of, protocol
from ..._hardware.calls import Words
from ..._hardware.lists import padded
from ..._operations import model
from ..._operations.operands import ProductForm, Sparse
from ..._operations.product import Centre, Product

_BATCH = 2  # Small, because co-simulation is slow.
_ALL_BITS = (1 << protocol.SLOT_BITS) - 1


class Case(NamedTuple):
    commands: Words
    results: Words
    masks: Words  # The bits of `results` that count.

    def text(self) -> str:
        limbs = np.concatenate(self).view(np.uint64)
        words = (" ".join(f"{limb:x}" for limb in word) for word in limbs.tolist())
        return "\n".join([f"{len(self.commands):x} {len(self.results):x}", *words, ""])


def bench_cases(overlay: Overlay) -> list[Case]:
    """Products, with a refused call among them to show that the next one is not disturbed."""
    first, *others = (_product_case(overlay, product) for product in _products(overlay))
    padding = np.zeros_like(first.results[:-1])
    cut = _case(overlay, first.commands[:-1], padding, padding, "truncated")
    return [first, cut, *others]


def _products(overlay: Overlay) -> Iterator[Product]:
    """Each kind that the overlay takes, in its smallest, a middle and its largest ring."""
    rng = np.random.default_rng(0)
    q = 1 << overlay.coefficient_bits
    degrees = [
        n for n in range(2, protocol.SKIP) if engine_of(overlay).shape_exceeded(n, (1,)) is None
    ]

    def sparse(n: int, weight: int) -> Sparse:
        indices = np.argsort(rng.random((_BATCH, n)))[:, : min(weight, n)]
        return Sparse(indices[:, ::2], indices[:, 1::2])

    for n in sorted({degrees[0], degrees[len(degrees) // 8], degrees[-1]}):
        h, add, dense = rng.integers(0, q, (3, _BATCH, n))
        form = ProductForm(sparse(n, 4), sparse(n, 5), sparse(n, 3))
        candidates = [
            Product.checked(h[0], sparse(n, 9), q, add),
            Product.checked(h, sparse(n, 6), q, add, triple=True, centre=Centre.HALF_POSITIVE),
            Product.checked(h, form, q),
            Product.checked(h[0], dense, q),
        ]
        yield from (
            each for each in candidates if engine_of(overlay).limit_exceeded(n, q, each.r) is None
        )


def exact_case(overlay: Overlay, commands: Words, slots: Words) -> Case:
    """A call whose results are exactly these slots, and zeros up to a whole word."""
    results = padded(slots, engine_of(overlay).words(len(slots)) * engine_of(overlay).slots)
    return _case(overlay, commands, results, np.full_like(results, _ALL_BITS), "ok")


def _product_case(overlay: Overlay, product: Product) -> Case:
    width = engine_of(overlay).words(product.n) * engine_of(overlay).slots
    results = model.evaluate(product)
    masks = np.full_like(results, _ALL_BITS)
    return _case(
        overlay,
        engine_of(overlay).encode(product),
        padded(results, width),
        padded(masks, width),
        "ok",
    )


def _case(overlay: Overlay, commands: Words, results: Words, masks: Words, status: str) -> Case:
    slots = engine_of(overlay).slots
    word = protocol.FIELDS["status_magic"].place(protocol.MAGIC)
    word |= protocol.FIELDS["status_code"].place(protocol.STATUSES[status])
    last = np.frombuffer(word.to_bytes(2 * slots, "little"), np.uint16)
    return Case(
        commands,
        np.vstack([results.reshape(-1, slots), last]),
        np.vstack([masks.reshape(-1, slots), np.full_like(last, _ALL_BITS)]),
    )
