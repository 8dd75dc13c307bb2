import hmac
import io
import os
import random
import stat
import tracemalloc

import pytest
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

import ntru_accel as na
from ntru_accel import kem

CHUNK, TAG, HEADER = 1 << 16, 16, 10 + 699
KEY = kem.PrivateKey.generate("ntruhps2048509", rng=random.Random(0))
PUBLIC = KEY.public_key()
DATA = random.Random(1).randbytes(3 * CHUNK)
SEALED = PUBLIC.seal(DATA)
START, PIECES = SEALED[:HEADER], range(HEADER, len(SEALED), CHUNK + TAG)
A, B, C = (SEALED[start : start + CHUNK + TAG] for start in PIECES)


@pytest.mark.parametrize("size", [0, 1, CHUNK - 1, CHUNK, CHUNK + 1, 2 * CHUNK])
def test_the_format_is_that_of_the_manual(size):
    sealed = PUBLIC.seal(DATA[:size])
    header, body = sealed[:HEADER], sealed[HEADER:]
    assert header[:10] == b"NTRUSEAL\x01\x01"
    extracted = hmac.digest(header, KEY.decapsulate(header[10:]), "sha256")
    cipher = ChaCha20Poly1305(hmac.digest(extracted, b"ntru-accel sealed file 1\x01", "sha256"))
    starts = range(0, max(size, 1), CHUNK)
    assert body == b"".join(
        cipher.encrypt(
            number.to_bytes(11, "big") + bytes([start == starts[-1]]),
            DATA[:size][start : start + CHUNK],
            None,
        )
        for number, start in enumerate(starts)
    )
    assert KEY.unseal(sealed) == DATA[:size]


def test_every_set(name):
    key = kem.PrivateKey.generate(name)
    first, second = (key.public_key().seal(b"data") for _ in range(2))
    assert first != second
    assert key.unseal(first) == b"data"
    with pytest.raises(na.DecryptionFailed, match=f"another key|for a key of {name}"):
        KEY.unseal(first)


def flipped(place):
    return SEALED[:place] + bytes([SEALED[place] ^ 1]) + SEALED[place + 1 :]


DAMAGED = {
    **{f"cut to {size}": SEALED[:size] for size in (0, 9, 100, HEADER + 1, *PIECES, -1)},
    **{f"byte {place} altered": flipped(place) for place in (0, 8, 9, 10, HEADER - 1, *PIECES, -2)},
    "reordered": START + B + A + C,
    "a chunk dropped": START + A + C,
    "a chunk repeated": START + A + A + B + C,
    "extended": SEALED + b"\n",
    "twice": SEALED + SEALED,
    "another file's chunk": START + PUBLIC.seal(DATA)[HEADER:][: len(A)] + B + C,
}


@pytest.mark.parametrize("damage", DAMAGED)
def test_damage_is_refused_and_leaves_no_file(damage, tmp_path):
    with pytest.raises((na.DecryptionFailed, na.InvalidInput), match="sealed file"):
        KEY.unseal_file(io.BytesIO(DAMAGED[damage]), tmp_path / "opened")
    assert os.listdir(tmp_path) == []


def test_files_take_little_memory(tmp_path):
    plain, sealed, opened = (tmp_path / name for name in ("plain", "sealed", "opened"))
    plain.write_bytes(DATA * 40)
    tracemalloc.start()
    try:
        PUBLIC.seal_file(plain, str(sealed))
        KEY.unseal_file(sealed, opened)
        assert tracemalloc.get_traced_memory()[1] < 16 * CHUNK
    finally:
        tracemalloc.stop()
    assert opened.read_bytes() == DATA * 40
    assert stat.S_IMODE(opened.stat().st_mode) == 0o600
    with pytest.raises(na.InvalidInput, match="is the input too"):
        PUBLIC.seal_file(plain, plain)


def test_short_reads_and_writes():
    class Trickle(io.BytesIO):
        def read(self, size):
            return super().read(min(size, 5000))

        def write(self, data):
            return super().write(data[:5000])

    PUBLIC.seal_file(Trickle(DATA), sealed := Trickle())
    KEY.unseal_file(Trickle(sealed.getvalue()), opened := Trickle())
    assert opened.getvalue() == DATA


def test_bad_arguments():
    for source in (b"data", io.StringIO("text")):
        with pytest.raises(na.InvalidInput, match="a path or a binary file"):
            PUBLIC.seal_file(source, io.BytesIO())
    reader, writer = os.pipe()
    os.set_blocking(reader, False)
    with (
        open(reader, "rb") as pipe,
        open(writer, "wb"),
        pytest.raises(na.InvalidInput, match="waits for its data"),
    ):
        PUBLIC.seal_file(pipe, io.BytesIO())
