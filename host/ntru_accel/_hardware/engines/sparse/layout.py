"""How the sparse engine's RAM holds polynomials, as hls/engines/sparse/point.hpp has it."""

from __future__ import annotations

from typing import NamedTuple

from ...counting import ceil_div

_OPERANDS = 3
_INTERMEDIATES = 2
_MOST_PAGES = _OPERANDS + _INTERMEDIATES
_PRODUCT_FORM_N = 743  # The largest in a standard set. Up to it, all the pages fit.
_DEPTHS = {"block": 512, "lut": 64}


class Layout(NamedTuple):
    """Row r of bank b holds word r * spread + b of a polynomial."""

    slots: int
    block_words: int
    spread: int
    rows: int

    @classmethod
    def of(cls, lanes: int, slots: int, max_n: int, ram: str) -> Layout:
        words, depth = ceil_div(max_n, slots), _DEPTHS[ram]
        for_all_pages = ceil_div(min(max_n, _PRODUCT_FORM_N), depth // _MOST_PAGES * slots)
        spread = _power_of_two_from(max(ceil_div(words, depth // 2), for_all_pages))
        rows = min(depth, _power_of_two_from(_MOST_PAGES * ceil_div(words, spread)))
        return cls(slots, lanes // slots, spread, rows)

    @property
    def banks(self) -> int:
        return self.block_words + self.spread

    @property
    def shift_bits(self) -> int:
        return (self.slots * self.spread - 1).bit_length()

    @property
    def rotate_steps(self) -> int:
        return 1 + self.shift_bits // 2

    def pages(self, n: int) -> int:
        """How many operands and intermediates it holds together: from two to five."""
        return min(_MOST_PAGES, self.rows // ceil_div(n, self.slots * self.spread))

    def turns(self, n: int, *, is_product_form: bool, one_key: bool) -> tuple[int, int]:
        """The operands and the intermediates among which a batch takes turns.

        A second key hides a whole load, but a second intermediate only some 20 clocks. With it a
        key stays in use for longer, so it needs a third key.
        """
        pages = self.pages(n)
        if not is_product_form:  # It names intermediates, as it always has, but touches none.
            return (1 if one_key else min(_OPERANDS, pages)), _INTERMEDIATES
        if one_key:
            return 1, min(_INTERMEDIATES, pages - 1)
        return (_OPERANDS, _INTERMEDIATES) if pages == _MOST_PAGES else (pages - 1, 1)


def _power_of_two_from(least: int) -> int:
    return 1 << (least - 1).bit_length()
