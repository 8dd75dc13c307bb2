"""Input that is well formed, and still could not do what its caller wants."""

import random
import subprocess
import sys

import numpy as np
import pytest

import ntru_accel as na
from ntru_accel import sves

PUBLIC = sves.PrivateKey.generate("EES443EP1", rng=np.random.default_rng(3)).public_key()


def test_a_flipped_bit_in_a_public_key_is_refused_unless_allowed(dialect, rng):
    sound = PUBLIC.to_dialect(dialect).to_bytes()
    for bit in rng.integers(8 * 5, 8 * (len(sound) - 1), 50):
        data = bytearray(sound)
        data[bit // 8] ^= 1 << bit % 8
        with pytest.raises(na.InvalidInput, match="public key is corrupt"):
            sves.PublicKey.from_bytes(data)
        assert sves.PublicKey.from_bytes(data, allow_corrupt=True).to_bytes() == data


def test_a_public_key_of_zeros_is_refused():
    data = PUBLIC.to_bytes()
    with pytest.raises(na.InvalidInput, match="all zeros"):
        sves.PublicKey.from_bytes(data[:4].ljust(len(data), b"\0"), allow_corrupt=True)


@pytest.mark.parametrize("rng", [random.random, na.HmacDrbg])
def test_an_rng_that_takes_no_count_is_refused(rng):
    with pytest.raises(na.InvalidInput, match="take a count"):
        PUBLIC.encrypt(b"", rng=rng)


def test_output_to_a_descriptor_keeps_what_the_shell_appends_to(tmp_path):
    (tmp_path / "key").write_bytes(PUBLIC.to_bytes())
    (tmp_path / "log").write_text("keep\n")
    command = [sys.executable, "-m", "ntru_accel", "encrypt", tmp_path / "key", "-o", "/dev/stdout"]
    with (tmp_path / "log").open("a") as log:
        subprocess.run(command, input=b"hi\n", stdout=log, check=True, timeout=60)
    first, second = (tmp_path / "log").read_text().splitlines()
    assert (first, len(second)) == ("keep", 2 * PUBLIC.ciphertext_size)
