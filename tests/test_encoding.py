"""`encode` and `connect`, with the emulator in the place of a user's bench."""

import numpy as np
import pytest

import ntru_accel as na
from ntru_accel import sves
from ntru_accel._hardware.calls import Call
from ntru_accel._tools.programs import CXX
from streams import exchange
from support import random_dense, random_multiplier, require


def bench_for(overlay):
    require(CXX)
    emu = na.open("emu", overlay)

    def run(commands, result_words):
        words = np.frombuffer(commands, np.uint16).reshape(-1, emu.overlay.bus_bits // 16)
        return exchange(emu, Call(words, result_words, 1_000_000)).results.tobytes()

    return run


def test_the_example_of_the_wire_format():
    call = na.encode("sparse-64", np.arange(8), na.Sparse([1], []), 2048)
    assert (call.command_words, call.result_words, call.word_bytes) == (14, 2, 16)
    slots = np.frombuffer(call.commands, "<u2").reshape(14, 8)
    assert slots[[0, 1, 11, 12], :3].tolist() == [
        [2, 8, 11],
        [3, 0, 0],
        [5, 1, 0],
        [1, *[0x3FFF] * 2],
    ]
    answer = np.array([7, 0, 1, 2, 3, 4, 5, 6, 0x4E54, *[0] * 7], "<u2")
    assert call.decode(answer.data).tolist() == [7, 0, 1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize("batch", [None, 1, 3])
@pytest.mark.parametrize(
    ("overlay", "weights"), [("sparse-16", (9,)), ("sparse-16", (3, 4, 2)), ("rotor-251-s4", (9,))]
)
def test_a_decoded_answer_equals_the_model(overlay, weights, batch, rng):
    h, add = random_dense(rng, 251, q=128), random_dense(rng, 251, batch, q=128)
    operands = h, random_multiplier(rng, 251, weights, batch), 128, add
    call = na.encode(overlay, *operands)
    sums = call.decode(bench_for(overlay)(call.commands, call.result_words))
    np.testing.assert_array_equal(sums, na.open("numpy").convolve(*operands), strict=True)


def test_an_answer_is_checked_and_never_changes_an_earlier_one(rng):
    call = na.encode("sparse-16", random_dense(rng, 17), na.Sparse([1], [2]), 2048)
    run = bench_for("sparse-16")
    answer = run(call.commands, call.result_words)
    first = call.decode(answer)
    assert (call.decode(bytes(16) + answer[16:]) != first).any()

    damaged = bytearray(call.commands)
    damaged[40] ^= 1
    for results, error, cause in [
        (run(damaged, call.result_words), na.DeviceError, "checksum"),
        (bytes(len(answer)), na.DeviceError, "status"),
        (answer[:-16], na.InvalidInput, "4 words of 16 bytes"),
        (answer.hex(), na.InvalidInput, "not str"),
    ]:
        with pytest.raises(error, match=cause):
            call.decode(results)


def test_what_has_no_call_is_refused():
    r = na.Sparse([1], [])
    with pytest.raises(na.Unsupported, match="takes N up to 1499"):
        na.encode("sparse-16", np.zeros(1500, int), r, 2048)
    with pytest.raises(na.InvalidInput, match="empty batch"):
        na.encode("sparse-16", np.zeros((0, 17), int), r, 2048)


def test_a_connected_device_runs_whole_operations(rng):
    private = sves.PrivateKey.generate("EES443EP1", rng=rng)
    with na.connect("sves-64", bench_for("sves-64")) as device:
        ciphertexts = private.public_key().encrypt_batch([b"one", b"two"], device=device)
        run = device.last_run
    assert (run.path, run.origin, run.cycles) == ("whole", "external", None)
    assert private.decrypt_batch(ciphertexts) == [b"one", b"two"]


def test_a_connection_checks_what_answers():
    with pytest.raises(na.DeviceError, match="lanes is 16 instead of 64"):
        na.connect("sparse-64", bench_for("sparse-16"))
    with pytest.raises(na.DeviceError, match="not NoneType"):
        na.connect("sparse-64", lambda commands, result_words: None)
    with pytest.raises(na.InvalidInput, match="a function"):
        na.connect("sparse-64", "/dev/ttyUSB0")
