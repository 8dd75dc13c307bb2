"""The clocks of one operation alone, along the longest path of hls/schemes/kem/graph.hpp."""

from __future__ import annotations

from ...._operations.kem.parameters import SECRET_SIZE, Parameters
from ...counting import FILTER_GROUP, FRAMER_CLOCKS, HOP_CLOCKS, ceil_div, filter_delay
from .commands import WORD_BYTES

# The registers and FIFOs of the small stages on that path. `emu` counts them.
_INPUT_CLOCKS = 8  # The header, the parser and the dispatcher.
_UNPACKING_CLOCKS = 8  # From a ciphertext's first word to the filter.
_RECOVERY_CLOCKS = 30  # Between a decapsulation's four filters.
_VERDICT_CLOCKS = 18  # From the last of them through the comparator, and the secret's words.
_REVERSING_CLOCKS = 23  # From r's last coins to the filter, and from that to the adder.
_SAMPLING_CLOCKS = 10  # From m's coins to the adder, beyond the wait for all of m.
_TO_DIGEST_CLOCKS = 20  # From m to the hash, and the digest's words and the flag after it.
_END_CLOCKS = 42  # An end token's way from the first filter, through the other three.

_SORT_LEVEL_CLOCKS = 10  # In hls/lib/sort.hpp, for each level with a RAM, beyond its lead.
_SHA3_RATE_WORDS, _SHA3_ROUNDS = 17, 24


def decapsulation(parameters: Parameters, lanes: int) -> int:
    """Each of four filters starts on the first result of the one before."""
    n = parameters.n
    key = ceil_div(n, WORD_BYTES) + SECRET_SIZE // WORD_BYTES
    filters = 4 * _first_result(n, lanes) + _RECOVERY_CLOCKS
    return _INPUT_CLOCKS + key + _UNPACKING_CLOCKS + filters + n + _VERDICT_CLOCKS + FRAMER_CLOCKS


def encapsulation(parameters: Parameters, lanes: int) -> int:
    """After h and r's coins are in, the ciphertext waits for both r*h and m."""
    n = parameters.n
    loaded = _INPUT_CLOCKS + ceil_div(parameters.dense_size, WORD_BYTES) + ceil_div(n, WORD_BYTES)
    # Neither the lift nor the sort gives a coefficient before it has seen them all.
    message, closing = n + _SAMPLING_CLOCKS, _END_CLOCKS + 3 * _folding(n, lanes)
    if not parameters.is_hrss:
        message += _SORT_LEVEL_CLOCKS * ((n - 2).bit_length() - 1)
        # The sort gives m only as fast as the ciphertext takes it, so the hash ends last.
        closing = max(closing, _last_blocks(2 * ceil_div(n - 1, 5)) + _TO_DIGEST_CLOCKS)
    first = loaded + max(message, _REVERSING_CLOCKS + _first_result(n, lanes))
    return first + n + closing + FRAMER_CLOCKS


def _first_result(n: int, lanes: int) -> int:
    """Results leave in the last pass."""
    earlier_passes = ceil_div(n, lanes) - 1
    return earlier_passes * (n + FILTER_GROUP - 1) + _folding(n, lanes) + filter_delay(lanes)


def _folding(n: int, lanes: int) -> int:
    """A filter of fewer lanes than N lies between a feeder and an adder."""
    return 2 * HOP_CLOCKS if lanes < n else 0


def _last_blocks(size: int) -> int:
    """From a message's last word to its digest. One that fills a block needs another to pad it."""
    words = ceil_div(size % (_SHA3_RATE_WORDS * WORD_BYTES), WORD_BYTES)
    return _SHA3_RATE_WORDS - words + _SHA3_ROUNDS * (1 if words else 2)
