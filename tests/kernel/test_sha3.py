"""The library's SHA3-256 against hashlib, natively and as RTL."""

import hashlib
from pathlib import Path

import numpy as np
import pytest

from lowering.harness import LIMBS, Twins, run
from ntru_accel._tools.programs import CLANG
from support import require

KERNELS = Path(__file__).with_name("kernels")
RATE = 136


@pytest.fixture(scope="module")
def twins(tmp_path_factory):
    require(CLANG)
    source = (KERNELS / "sink.hpp").read_text() + (KERNELS / "sha3.hpp").read_text()
    return Twins(tmp_path_factory.mktemp("sha3"), source)


def commands_for(messages, rng, empty_last_word=False):
    """What must be ignored is noise: the bytes past a message, and `bytes` without `last`."""
    rows = []
    for message in messages:
        count = len(message) // 8 + (len(message) % 8 != 0 or empty_last_word or not message)
        words = np.frombuffer((message + rng.bytes(8))[: 8 * count], "<u8").tolist()
        rows += [(word, int(rng.integers(16)), 0) for word in words[:-1]]
        rows.append((words[-1], len(message) - 8 * (count - 1), 1))
    commands = np.zeros((len(rows), LIMBS), np.uint64)
    commands[:, :3] = np.array(rows, np.uint64)
    return commands


@pytest.mark.parametrize(("empty_last_word", "stalls"), [(False, 0.0), (True, 0.0), (False, 0.8)])
def test_every_length_of_up_to_three_blocks_and_beyond(twins, rng, empty_last_word, stalls):
    messages = [rng.bytes(length) for length in [*range(3 * RATE + 10), 1170, 2433, RATE]]
    commands = commands_for(messages, rng, empty_last_word)
    expected = b"".join(hashlib.sha3_256(message).digest() for message in messages)
    clocks = set()
    for library in (twins.native, twins.rtl):
        results, taken, error = run(library, commands, 4 * len(messages), stalls=stalls)
        assert (results[:, 0].astype("<u8").tobytes(), error) == (expected, "")
        assert results[:, 1].tolist() == [0, 0, 0, 1] * len(messages)
        clocks.add(taken)
    assert len(clocks) == 1


def test_a_block_takes_41_clocks_and_a_message_none(twins, rng):
    def clocks(pairs):
        messages = [rng.bytes(length) for length in (1170, 280) * pairs]
        return run(twins.rtl, commands_for(messages, rng), 8 * pairs)[1]

    assert clocks(3) - clocks(2) == 41 * (9 + 3)
