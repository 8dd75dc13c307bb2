"""The overlay's SHA-1 and SHA-256 against hashlib, natively and as RTL."""

import hashlib
from pathlib import Path

import numpy as np
import pytest

from lowering.harness import LIMBS, Twins, run
from ntru_accel._tools.programs import CLANG
from support import require


@pytest.mark.parametrize("name", ["sha1", "sha256"])
def test_every_length_of_up_to_six_blocks(name, tmp_path, rng):
    require(CLANG)
    source = f"#define HASH {name.capitalize()}\n"
    source += f"constexpr int kDigestSize = {hashlib.new(name).digest_size};\n"
    source += (Path(__file__).with_name("kernels") / "sha.hpp").read_text()
    twins = Twins(tmp_path, source, boundary=None)

    messages = [rng.bytes(length) for length in range(6 * 64 - 8)]
    rows = [
        (message[position] if position < len(message) else 0, position, len(message))
        for message in messages
        for position in range(-(-(len(message) + 9) // 64) * 64)
    ]
    commands = np.zeros((len(rows), LIMBS), np.uint64)
    commands[:, :3] = rows
    expected = b"".join(hashlib.new(name, message).digest() for message in messages)
    for library in (twins.native, twins.rtl):
        results, _, error = run(library, commands, len(expected))
        assert (results[:, 0].astype(np.uint8).tobytes(), error) == (expected, "")
