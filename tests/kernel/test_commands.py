"""The kernel against hand-made and corrupt command streams."""

import numpy as np
import pytest

import ntru_accel as na
from ntru_accel._hardware import calls, engine_of, protocol
from ntru_accel._hardware.engines.products import commands as product_commands
from ntru_accel._operations.product import Product
from streams import corrupted, exchange, framed, sound_call
from support import random_dense, random_sparse

SLOTS = 8
N = 8


@pytest.fixture(scope="module")
def device():
    return na.open("emu", "sparse-64")


def header(opcode, **fields):
    return product_commands.header(opcode, SLOTS, **fields)


def entries(*values):
    return product_commands.padded(np.array(values, np.uint16), SLOTS, product_commands.SKIP)


def run(device, words, result_words=2, *, seal=True):
    commands = np.array(words, np.uint16).reshape(-1, SLOTS)
    call = calls.Call(calls.seal(commands) if seal else commands, result_words, 100_000)
    return exchange(device, call).results


BEGIN = header("begin", degree=N, modulus_bits=11)
LOAD = [header("load"), *[np.arange(N)] * 9]
PRODUCT = header("product", entries=1)
END = header("end")
SOUND = [BEGIN, *LOAD, PRODUCT, entries(1), END]


def test_the_documented_example(device):
    results = run(device, SOUND)
    assert results.tolist() == [[7, 0, 1, 2, 3, 4, 5, 6], [0x4E54, 0, 0, 0, 0, 0, 0, 0]]


@pytest.mark.parametrize(
    ("status", "words"),
    [
        ("bad_opcode", SOUND[1:]),
        ("bad_opcode", [BEGIN, BEGIN, END]),
        ("bad_opcode", [BEGIN, header("identify"), END]),
        ("bad_ring", [header("begin", degree=0, modulus_bits=11), END]),
        ("bad_ring", [header("begin", degree=1500, modulus_bits=11), END]),
        ("bad_ring", [header("begin", degree=2048 + N, modulus_bits=11), END]),
        ("bad_ring", [header("begin", degree=N, modulus_bits=12), END]),
        ("bad_ring", [header("begin", degree=N, modulus_bits=0), END]),
        ("bad_ring", [header("begin", degree=N, modulus_bits=11, narrowing=6), END]),
        ("bad_ring", [header("begin", degree=N, modulus_bits=11, centre=1, narrowing=15), END]),
        ("bad_operand", [BEGIN, header("load", operand=3), END]),
        ("bad_operand", [BEGIN, PRODUCT, entries(1), END]),
        ("bad_operand", [BEGIN, *LOAD, header("product", entries=1, reads_intermediate=1), END]),
        ("bad_length", [BEGIN, *LOAD, header("product", entries=0), END]),
        ("bad_length", [BEGIN, *LOAD, header("product", entries=2049), END]),
        ("bad_entry", [BEGIN, *LOAD, PRODUCT, entries(N), END]),
        ("bad_entry", [BEGIN, *LOAD, PRODUCT, entries(2048), END]),
        ("bad_entry", [BEGIN, *LOAD, PRODUCT, entries(product_commands.OF_INTERMEDIATE), END]),
        ("trailing_words", [*SOUND, END]),
        ("wrong_result_count", [BEGIN, END]),
        ("wrong_result_count", [*SOUND[:-1], PRODUCT, entries(1), END]),
    ],
)
def test_each_fault_has_its_status(device, status, words):
    results = run(device, words)
    assert calls.status_of(results) == status
    with pytest.raises(na.DeviceError, match="refused a call"):
        calls.check_status(results)


def test_a_stream_cut_anywhere_is_an_error(device, rng):
    call = sound_call(device.overlay, rng)
    for length in range(len(call.commands)):
        results = run(device, call.commands[:length], call.result_words, seal=False)
        assert calls.status_of(results) == "truncated"


def test_any_flipped_bit_is_an_error(device):
    sealed = calls.seal(np.array(SOUND, np.uint16))
    for bit in range(sealed.size * 16):
        flipped = sealed.copy()
        flipped.flat[bit // 16] ^= 1 << bit % 16
        assert calls.status_of(run(device, flipped, seal=False)) not in ("ok", None)


def test_reordered_words_and_lanes_are_errors(device, rng):
    call = sound_call(device.overlay, rng)
    words, lanes = call.commands.copy(), call.commands.copy()
    words[[2, 3]] = words[[3, 2]]
    lanes[2] = np.roll(lanes[2], 2)
    for commands in (words, lanes):
        results = run(device, commands, call.result_words, seal=False)
        assert calls.status_of(results) == "bad_checksum"


def test_no_room_for_a_status_still_ends(device):
    assert run(device, SOUND, 0).size == 0


@pytest.mark.parametrize("name", ["sparse-64", "sparse-256x2"])
def test_corrupt_streams_end_in_a_status_and_leave_the_device_working(name, rng):
    device = na.open("emu", name)
    call = sound_call(device.overlay, rng)
    expected = exchange(device, call).results
    statuses = {
        calls.status_of(exchange(device, corrupted(call, rng)).results) for _ in range(1500)
    }
    assert statuses >= protocol.STATUSES.keys() - {"identified", "bad_ring", "trailing_words"}
    assert None not in statuses
    np.testing.assert_array_equal(exchange(device, call).results, expected)


@pytest.mark.parametrize("seed", range(30))
def test_any_order_of_commands_is_safe(device, seed):
    """The driver's order avoids hazards. Here slots are reused at once, so the interlocks act."""
    rng = np.random.default_rng(seed)
    n = int(rng.choice([3, 8, 64, 65, 130]))
    width = engine_of(device.overlay).words(n) * SLOTS
    model = na.open("numpy")
    operands, intermediates, body, expected = {}, {}, [], []
    for _ in range(40):
        operand, intermediate = int(rng.integers(2)), int(rng.integers(2))
        opcode = rng.choice(["load", "factor", "product"]) if operand in operands else "load"
        if opcode == "load":
            operands[operand] = random_dense(rng, n).astype(np.uint16)
            body += [
                header("load", operand=operand),
                *product_commands.continued_blocks(operands[operand], width + 64),
            ]
            continue
        r = random_sparse(rng, n, 1, int(rng.integers(2)))
        listed = list(product_commands.entries_of(r, 1)[0])
        result = model.convolve(operands[operand], r, 2048)
        reads = opcode == "product" and intermediate in intermediates
        if reads:
            listed.insert(
                0, product_commands.OF_INTERMEDIATE | 1
            )  # It reads the newest word, at once.
            result = model.convolve(intermediates[intermediate], na.Sparse([1], []), 2048, result)
        fields = {"operand": operand, "intermediate": intermediate, "reads_intermediate": reads}
        body += [header(opcode, entries=len(listed), **fields), entries(*listed)]
        if opcode == "factor":
            intermediates[intermediate] = result
        else:
            expected.append(result)

    ring = Product.checked(np.zeros(n, int), na.Sparse([], []), 2048)
    commands = framed(ring, SLOTS, body)
    results = run(device, commands, len(expected) * width // SLOTS + 1, seal=False)
    calls.check_status(results)
    np.testing.assert_array_equal(results[:-1].reshape(-1, width)[:, :n], expected)
