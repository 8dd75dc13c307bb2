"""What both schemes refuse, because going on would leak a secret or lose data."""

import itertools

import numpy as np
import pytest

import ntru_accel as na
from ntru_accel import kem

MESSAGES = [b"abc\0", b"abcd", b"\0\0"]


@pytest.fixture(scope="module")
def kem_key():
    return kem.PrivateKey.generate("ntruhps2048509", rng=np.random.default_rng(1))


@pytest.mark.parametrize("form", [np.array, np.char.array, lambda rows: list(np.array(rows))])
def test_messages_that_lost_their_final_zeros_are_refused(form, key_for):
    public = key_for("EES443EP1").public_key()
    for encrypt in (public.encrypt_batch, lambda batch: list(public.encrypt_stream(batch))):
        with pytest.raises(na.InvalidInput, match=r"length is lost.*uint8 matrix np\.frombuffer"):
            encrypt(form(MESSAGES))
    with pytest.raises(na.InvalidInput, match="length is lost"):
        public.encrypt(np.array(MESSAGES)[0])


def test_ciphertexts_of_dtype_s_are_read_at_their_whole_width(key_for, kem_key, rng):
    key = key_for("EES443EP1")
    messages = [b"%d" % number for number in range(20)]
    sealed = key.public_key().encrypt_batch(messages, rng=rng)
    sent = kem_key.public_key().encapsulate_batch(100, rng=rng)
    assert all(any(row[-1] == 0 for row in rows) for rows in (sealed, sent.ciphertexts))
    assert key.decrypt_batch(np.array(sealed)) == messages
    assert list(key.decrypt_stream(np.array(sealed)[::-1])) == messages[::-1]
    assert kem_key.decapsulate_batch(np.array(sent.ciphertexts)) == sent.secrets
    for lossy in (np.array(sealed, "S700"), list(np.array(sealed))):
        with pytest.raises(na.InvalidInput, match="length is lost"):
            key.decrypt_batch(lossy, errors="none")


def test_arrays_that_keep_their_lengths_are_taken(key_for):
    key = key_for("EES443EP1")
    for batch in (np.array(MESSAGES[:2], "V4"), np.array(MESSAGES[:2], object)):
        assert key.decrypt_batch(key.public_key().encrypt_batch(batch)) == MESSAGES[:2]
    masked = np.ma.masked_equal(np.eye(2, dtype=np.uint8), 0)
    for batch in (masked, list(masked)):
        with pytest.raises(na.InvalidInput, match="masked"):
            key.public_key().encrypt_batch(batch)


def test_a_key_that_waits_for_native_code_gives_out_no_corrupt_public_key(key_for, monkeypatch):
    data = bytearray(key_for("EES443EP1").to_dialect("reference").to_bytes())
    data[100] ^= 1
    monkeypatch.setenv("NTRU_ACCEL_NATIVE", "off")
    with pytest.raises(na.InvalidInput, match="corrupt"):
        na.sves.PrivateKey.from_bytes(data)


@pytest.mark.parametrize(
    "pattern", [b"\0", b"\xff", b"\x01", b"\x55\xaa", b"abc", b"\xde\xad\xbe\xef", b"stuck"]
)
def test_a_stuck_source_is_refused_by_every_operation(pattern, key_for, kem_key):
    def stuck(count):
        return (pattern * count)[:count]

    for operation in (
        kem_key.public_key().encapsulate,
        lambda rng: kem_key.generate("ntruhrss701", rng=rng),
        lambda rng: key_for("EES401EP1").public_key().encrypt(b"", rng=rng),
        lambda rng: key_for("EES743EP1").public_key().encrypt(b"", rng=rng),
        lambda rng: key_for("EES743EP1").generate("EES743EP1", rng=rng),
    ):
        with pytest.raises(na.RandomnessError, match="not random"):
            operation(rng=stuck)


@pytest.mark.parametrize("period", [7, 8, 20, 32, 64])
def test_a_source_in_a_short_cycle_is_refused(period, kem_key, rng):
    cycle = rng.bytes(period)
    with pytest.raises(na.RandomnessError, match="stuck"):
        kem_key.public_key().encapsulate(rng=lambda count: (cycle * count)[:count])


def test_no_key_is_made_from_one_answer_given_twice(rng):
    answer = rng.bytes(4 * 743)
    with pytest.raises(na.RandomnessError, match="twice running"):
        na.sves.PrivateKey.generate("EES743EP1", rng=lambda count: answer)


def test_a_source_that_sticks_later_or_repeats_itself_is_refused(key_for, kem_key, rng):
    answer, requests = rng.bytes(4000), itertools.count()
    for source in (
        lambda count: answer[:count],
        lambda count: bytes(count) if next(requests) % 5 == 4 else rng.bytes(count),
    ):
        with pytest.raises(na.RandomnessError, match="not random"):
            kem_key.public_key().encapsulate_batch(5, rng=source)
        with pytest.raises(na.RandomnessError, match="not random"):
            key_for("EES743EP1").public_key().encrypt_batch([b""] * 5, rng=source)


@pytest.mark.parametrize("allowed", [False, True])
def test_an_overlay_loaded_under_a_stream_meets_the_timing_guard(allowed, key_for, tmp_path):
    key, rotor = key_for("EES401EP1"), tmp_path / "rotor.toml"
    rotor.write_text('engine = "rotor"\nn = 401\nshift = 4\n')
    sealed = key.public_key().encrypt(b"late")
    with na.open("emu", "sparse-64", allow_variable_time=allowed) as device:
        streams = (
            key.decrypt_stream([sealed], device=device),
            map(key.decrypt, key.public_key().encrypt_stream([b"late"], device=device)),
        )
        device.load(rotor)
        for stream in streams:
            if allowed:
                assert next(stream) == b"late"
            else:
                with pytest.raises(na.Unsupported, match="depend on the secret"):
                    next(stream)
