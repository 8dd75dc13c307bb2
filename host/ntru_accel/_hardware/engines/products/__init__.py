"""What the engines share that take the commands of hls/engines/products."""

from __future__ import annotations

import abc
import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ...._operations.operands import ProductForm, Sparse
from ...._operations.operation import Operation, Results
from ...._operations.product import Centre, Multiplier, Product, reduced_multiplier
from ...._support.errors import InvalidInput, Unsupported
from ...calls import Batch, Call, Words
from ...engine import Engine, Rating, modelled
from . import columns, commands
from .commands import Widths, Writer

# A call's words are fewer than its clocks, so this bounds its memory as well as the time until
# Ctrl-C is seen. Filling the pipeline again for the next call costs under 0.1%.
CALL_CLOCKS = 1 << 20

_EXAMPLE_ROWS = 2  # Few, because co-simulation is slow.


@dataclass(frozen=True, kw_only=True)
class ProductEngine(Engine):
    """`weights` are the non-zero coefficients of r, or of each factor of a product form."""

    folder = commands.FOLDER

    @abc.abstractmethod
    def shape_exceeded(self, n: int, weights: Sequence[int]) -> str | None:
        """Name the limit that such a product is beyond."""

    @abc.abstractmethod
    def encode(self, product: Product) -> Words:
        """The commands for at least one product, as `prepared` gives it."""

    @abc.abstractmethod
    def clock_bound(self, n: int, weights: Sequence[int]) -> int:
        """More clocks than one product can take, with its input and output."""

    @abc.abstractmethod
    def steady_clocks(
        self, n: int, weights: Sequence[int], result_bits: int, key_per_operation: bool
    ) -> float:
        """The cycle model: one unit's mean clocks for each further r*h + add of a long batch."""

    @abc.abstractmethod
    def clocks_alone(self, n: int, weights: Sequence[int]) -> float:
        """The same for a call of one product, from its first word to its status."""

    def weights_of(self, r: Multiplier, q: int) -> tuple[int, ...] | None:
        """The weights that its limits and clocks follow, or None if it cannot take this `r`."""
        if isinstance(r, ProductForm):
            return tuple(factor.weight for factor in r.factors)
        if isinstance(r, Sparse):
            return (r.weight,)
        if np.any((r > 1) & (r != q - 1)):
            return None
        return (int(np.max(np.count_nonzero(r, axis=-1), initial=0)),)

    def prepared(self, product: Product) -> Product:
        """Make it ready to encode, and find whether an addend that is no secret is small."""
        add = product.add
        if not self.packs:
            return product.reduced()
        is_small = product.small_addend or (
            add is not None and not product.secret and columns.are_small(add, product.q)
        )
        # Packing reduces h and the addend, which saves a copy of each.
        r = reduced_multiplier(product.r, product.q, product.secret)
        return dataclasses.replace(product, r=r, small_addend=is_small)

    def writer(self, product: Product) -> Writer:
        return Writer(product, self.slots, Widths.narrowest(product) if self.packs else Widths())

    def result_words(self, product: Product) -> int:
        """Of each row."""
        return columns.word_count(product.n, self.slots, self.result_bits(product))

    def result_bits(self, product: Product) -> int:
        """What each coefficient takes on the bus."""
        return self.writer(product).widths.begin

    def payload(self, *blocks: Words, filler: int = 0) -> list[Words]:
        """Add what fills `blocks`, side by side, to one or more whole words."""
        used = sum(block.shape[-1] for block in blocks)
        return [*blocks, np.full(self.slots * self.words(max(1, used)) - used, filler, np.uint16)]

    def check_whole_words(self, lanes: int) -> None:
        if lanes % self.slots:
            raise InvalidInput(
                f"lanes must be a multiple of {self.slots}, not {lanes}: "
                f"a {self.bus_bits}-bit bus word holds {self.slots} values"
            )

    def checked_weights(self, product: Product, r: Multiplier) -> tuple[int, ...]:
        """Those of `r`, which is the product's modulo q. Raise `Unsupported` beyond a limit."""
        if product.q > 1 << self.coefficient_bits:
            raise Unsupported(f"takes q up to {1 << self.coefficient_bits}, not {product.q}")
        weights = self.weights_of(r, product.q)
        if weights is None:
            raise Unsupported("takes a ternary or product-form r, not a dense one")
        if limit := self.shape_exceeded(product.n, weights):
            raise Unsupported(limit)
        return (product.n,) if product.hides_weight else weights

    def product_limit(self, product: Product) -> str | None:
        try:
            self.checked_weights(product, reduced_multiplier(product.r, product.q, product.secret))
        except Unsupported as limit:
            return str(limit)
        return None

    def batch(self, operation: Operation) -> Batch:
        if not isinstance(operation, Product):
            raise Unsupported(f"runs only the products of {operation}")
        return _Products(self, self.prepared(operation))

    def rate_product(self, product: Product) -> Rating:
        n, two = product.n, self.prepared(product.rows(0, 2))
        weights = self.checked_weights(two, two.r)
        return Rating(
            self.steady_clocks(n, weights, self.result_bits(two), two.h.ndim == 2),
            self.floor(n, weights),
            self.encode(two).nbytes - self.encode(two.rows(0, 1)).nbytes,
            self.result_words(two) * self.bus_bits // 8,
        )

    def latency(self, operation: Operation) -> float:
        """Each product is a call of its own, since the host works between them."""
        clocks = 0.0
        for product in modelled(operation)[1]:
            r = reduced_multiplier(product.r, product.q, product.secret)
            weights = self.checked_weights(product, r)
            clocks += self.clocks_alone(product.n, weights)
        return clocks

    def examples(self) -> Iterator[Operation]:
        """In its smallest, a middle and its largest ring."""
        rng, q = np.random.default_rng(0), 1 << self.coefficient_bits
        degrees = [n for n in range(2, self.largest_n + 1) if not self.shape_exceeded(n, (1,))]

        def sparse(n: int, weight: int) -> Sparse:
            indices = np.argsort(rng.random((_EXAMPLE_ROWS, n)))[:, : min(weight, n)]
            return Sparse(indices[:, ::2], indices[:, 1::2])

        for n in sorted({degrees[0], degrees[len(degrees) // 8], degrees[-1]}):
            h, add, dense = rng.integers(0, q, (3, _EXAMPLE_ROWS, n))
            form = ProductForm(sparse(n, 4), sparse(n, 5), sparse(n, 3))
            candidates = [
                Product.checked(h[0], sparse(n, 9), q, add % 4 - 1),
                Product.checked(h, sparse(n, 6), q, add, triple=True, centre=Centre.HALF_POSITIVE),
                Product.checked(h, form, q),
                Product.checked(h[0], dense, q),
            ]
            yield from filter(self.takes, candidates)


class _Products:
    """A prepared `Product` as a `Batch`."""

    def __init__(self, engine: ProductEngine, product: Product) -> None:
        self._engine, self._product = engine, product
        self._clocks = engine.clock_bound(product.n, engine.checked_weights(product, product.r))
        self._words = engine.result_words(product)
        self._width = engine.result_bits(product)
        self.count, self.results = product.count, product.room()

    def most_in_a_call(self, call_bytes: int | None) -> int:
        most = CALL_CLOCKS // self._clocks
        word_bytes = self._engine.bus_bits // 8
        if call_bytes is None or self.count * self._clocks * word_bytes <= call_bytes:
            return most
        r, longest = self._product.r, 0
        if isinstance(r, np.ndarray) and r.ndim == 2 and not self._product.hides_weight:
            longest = int(np.argmax(np.count_nonzero(r, axis=1)))
        alone = self.call(slice(longest, longest + 1))
        return min(most, call_bytes // word_bytes // max(len(alone.commands), alone.result_words))

    def call(self, rows: slice) -> Call:
        whole = self._product
        part = whole if rows == slice(0, self.count) else whole.rows(rows.start, rows.stop)
        words = self._engine.encode(part)
        return Call(words, part.count * self._words + 1, part.count * self._clocks)

    def take(self, rows: slice, results: Words) -> None:
        words = results.reshape(rows.stop - rows.start, -1)
        columns.unpack(words, self._engine.slots, self._width, self.results[0][rows])

    def answer(self, results: Results) -> tuple[Words, Words]:
        def packed(rows: Words) -> Words:
            return columns.Fields(rows, self._product.n, self._engine.slots, self._width).packed()

        return packed(results[0]), packed(np.full_like(results[0], 0xFFFF))
