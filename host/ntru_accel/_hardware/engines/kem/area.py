"""What the parts of a KEM overlay take, counted from hls/schemes/kem."""

from __future__ import annotations

from ...._operations.kem.parameters import SECRET_SIZE, Parameters
from ...boards import Area
from ...counting import FILTER_GROUP, bram18, ceil_div, logic
from .commands import WORD_BYTES

_LUT_ROWS = 64  # A FIFO of no more rows is not in block RAM.


def parts(parameters: Parameters, lanes: int, *, is_folded: bool) -> dict[str, Area]:
    n, bits, groups = parameters.n, parameters.bits, lanes // FILTER_GROUP
    # What the four filters hold, broadcast and sum: the wide one, modulo 3 and 4, and the check.
    held, lines, sums = (2, 2, 2, 4), (bits, 2, 2, 4), (bits, 2, 2, bits)
    memories = [(n, width) for width in lines] + [(n // 8, 16), (bits * n // 64, 64)]
    memories += [shape for shape in channels(parameters) if shape[0] > _LUT_ROWS]
    found = {
        "lanes": logic(
            lanes * (bits + 2 + 2) + groups * (85 + bits + 12),
            lanes * (sum(held) + sum(sums) + 8) + groups * (sum(lines) + 28),
        ),
        "scheme": Area(lut=6900, ff=7500, bram18=_blocks(memories), dsp=0),
    }
    if is_folded:
        stores = [(n, width) for width in (*map(sum, zip(held, lines, strict=True)), *sums)]
        found["folding"] = Area(lut=600, ff=500, bram18=_blocks(stores), dsp=0)
    if not parameters.is_hrss:
        runs = [min(1 << level, n - 1 - (1 << level)) + 9 for level in range(n.bit_length())]
        fifos = 2 * [(rows, 33) for rows in runs if rows > _LUT_ROWS]
        found["sort"] = Area(lut=1200, ff=1000, bram18=_blocks(fifos), dsp=0)
    return found


def channels(parameters: Parameters) -> list[tuple[int, int]]:
    """The rows and bits of each channel that runs beside the filters."""
    n, octets = parameters.n, ceil_div(parameters.n, 8)
    dense = ceil_div(parameters.dense_size, WORD_BYTES)
    message_coins = ceil_div(parameters.coins_size - (n - 1), WORD_BYTES)
    waiting = [  # Operations, tokens of each, and bits.
        (1, dense, 65),
        (1, message_coins, 65),
        (3, dense + SECRET_SIZE // WORD_BYTES, 66),
        (1, ceil_div(2 * parameters.ternary_size, WORD_BYTES), 66),
        *[(operations, octets, 19) for operations in (1, 1, 2, 3)],
        (4, octets, 34),
        *[(2, parameters.ternary_size, 10)] * 2,
        (1, n, 3),
        (2, n, 5),
        (3, n, parameters.bits + 1),
        *[(1, n, 4)] * parameters.is_hrss,
    ]
    return [(2 << (count * each + each // 4).bit_length(), bits) for count, each, bits in waiting]


def _blocks(shapes: list[tuple[int, int]]) -> int:
    return sum(bram18(*shape) for shape in shapes)
