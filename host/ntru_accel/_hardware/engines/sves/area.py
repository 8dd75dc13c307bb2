"""What the SVES graph adds to its two sparse engines."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...._operations.sves.parameters import Q_BITS
from ...boards import Area
from ...counting import bram18, logic

if TYPE_CHECKING:
    from . import SvesEngine

_STAMP_BITS = 23


def deep_channels(engine: SvesEngine) -> list[tuple[int, int]]:
    """The rows of those in block RAM, and the bits that their readers use."""
    values, entry = engine.values, engine.max_n.bit_length() + 2
    run, ring = values * Q_BITS + 2, 2048 // values
    waiting_digests = [(256, 66)] * engine.index_cores if engine.index_cores > 1 else []
    return [
        (256 * values, run),  # keys
        (2 * ring, run),  # ciphertexts
        (4 * ring, run),  # R
        (2 * ring, 2 * values + 3),  # the masked text
        (2048, 10),  # the text
        (512, entry + 2),  # fronts
        (2048, entry + 2),  # backs
        *[(2048, 9)] * 2,  # the masks' accepted bytes
        *waiting_digests,
    ]


def scheme_parts(engine: SvesEngine) -> dict[str, Area]:
    cores, values = engine.index_cores + 2 * engine.mask_cores, engine.values
    position_bits = engine.max_n.bit_length()
    second_lists = 2 * (1 << position_bits) // engine.slots, (position_bits + 2) * engine.slots
    memories = [second_lists, (engine.max_n, _STAMP_BITS), *deep_channels(engine)]
    blocks = sum(bram18(*shape) for shape in memories) + 2  # The last hold F, and b.
    sha1_cores = cores if engine.hashes == "both" else 0
    return {
        "scheme": Area(lut=5300, ff=6700, bram18=blocks, dsp=0),
        "values": logic(1000 * values, 1000 * values),
        "sha256": Area(lut=1300 * cores, ff=1700 * cores, bram18=cores, dsp=0),
        "sha1": logic(700 * sha1_cores, 1300 * sha1_cores),
    }
