"""Packed polynomials: the host's two packers and the kernel, against the documented format."""

import dataclasses
import re
from pathlib import Path

import numpy as np
import pytest

import ntru_accel as na
from ntru_accel._hardware import calls, engine_of
from ntru_accel._hardware.engines.products import columns
from ntru_accel._hardware.engines.products.commands import SKIP, header, padded
from ntru_accel._operations.product import Product
from ntru_accel._workloads import Workload
from ntru_accel._workloads.rating import rate
from streams import exchange
from support import multiply, random_dense, random_sparse, steady_clocks

WIDTHS = range(1, 17)


def by_the_book(values, slots, width):
    """Each column as one long number, cut every 16 bits."""
    rows = -(-len(values) // slots)
    streams = [
        sum(int(value) % (1 << width) << row * width for row, value in enumerate(values[at::slots]))
        for at in range(slots)
    ]
    cuts = range(0, rows * width, 16)
    return np.array([[stream >> cut & 0xFFFF for stream in streams] for cut in cuts], np.uint16)


@pytest.fixture(params=["", "off"], ids=["native", "numpy"])
def host_code(request, monkeypatch):
    monkeypatch.setenv("NTRU_ACCEL_NATIVE", request.param)
    assert (columns.library() is None) == (request.param == "off")


@pytest.mark.parametrize("slots", [4, 8, 16, 32])
def test_the_host_packs_and_unpacks(host_code, slots, rng):
    for width in WIDTHS:
        for n, margin in ((1, 0), (3, 70), (16 * slots, 0), (16 * slots + 1, slots), (743, 65)):
            polynomials = random_dense(rng, n, 2, 1 << 16).astype(np.uint16)
            continued = [np.resize(each, n + margin) for each in polynomials]
            words = columns.Fields(polynomials, n + margin, slots, width).packed()
            expected = [by_the_book(each, slots, width).ravel() for each in continued]
            np.testing.assert_array_equal(words, expected)

            with_borders = np.full((2, n + margin + 1), 7, np.uint16)
            columns.unpack(words, slots, width, with_borders[:, :-1])
            np.testing.assert_array_equal(with_borders[:, :-1], np.int32(continued) % (1 << width))
            assert with_borders[:, -1].tolist() == [7, 7]


@pytest.mark.parametrize(
    ("value", "is_small"), [(2, True), (2047, True), (0xFFFF, True), (3, False), (2046, False)]
)
def test_one_value_decides_whether_addends_are_small(host_code, value, is_small):
    addends = np.zeros((3, 41), np.uint16)
    addends[-1, -1] = value
    assert columns.are_small(addends, 2048) == is_small


def meant_by(fields, width):
    return np.where((width == 2) & (fields == 3), -1, fields)


@pytest.mark.parametrize("name", ["sparse-64", "sparse-256x2"])
@pytest.mark.parametrize("n", [1, 9, 128, 131, 743])
def test_the_kernel_takes_and_gives_every_width(name, n, rng):
    """Each load and each addend of a call has a width of its own."""
    device = na.open("emu", name)
    engine = engine_of(device.overlay)
    slots, length = engine.slots, engine.words(n) * engine.slots
    shift = padded(np.uint16([n // 2]), slots, SKIP)
    for result_width in WIDTHS:
        bits = min(result_width, 11)
        ring = {"degree": n, "modulus_bits": bits, "add": 1}
        words, expected = [header("begin", slots, narrowing=16 - result_width, **ring)], []
        for h_width, add_width in [(result_width, 2), *rng.integers(1, 17, (2, 2)).tolist()]:
            h, add = rng.integers(1 << h_width, size=n), rng.integers(1 << add_width, size=length)
            words += [
                header("load", slots, narrowing=16 - h_width),
                by_the_book(np.resize(h, length + engine.lanes), slots, h_width),
                header("product", slots, narrowing=16 - add_width, entries=engine.taps),
                shift,
                by_the_book(add, slots, add_width),
            ]
            rotated = np.resize(np.roll(meant_by(h, h_width), n // 2), length)
            sums = (rotated + meant_by(add, add_width)) % (1 << bits)
            expected += list(by_the_book(sums, slots, result_width))
        commands = calls.seal(np.vstack([*words, header("end", slots)]))
        results = exchange(device, calls.Call(commands, len(expected) + 1, 10_000)).results
        calls.check_status(results)
        np.testing.assert_array_equal(results[:-1], expected)


@pytest.mark.parametrize(
    ("bus_bits", "bytes_in", "bytes_out"),
    [(64, 360, 1024), (128, 384, 1024), (256, 448, 1056), (512, 512, 1088)],
)
def test_the_bytes_of_an_encryption(bus_bits, bytes_in, bytes_out):
    engine = dataclasses.replace(engine_of(na.Overlay.load("sparse-64")), bus_bits=bus_bits)
    rating = rate(engine, Product, Workload.named("EES743EP1"))
    assert (rating.bytes_in, rating.bytes_out) == (bytes_in, bytes_out)


@pytest.mark.parametrize(("secret", "lengths"), [(True, 1), (False, 2)])
def test_only_an_addend_that_is_no_secret_decides_its_width(secret, lengths, rng):
    engine, r = engine_of(na.Overlay.load("sparse-64")), random_sparse(rng, 101, 3, 3)
    h = random_dense(rng, 101)
    products = [Product.checked(h, r, 2048, add, secret=secret) for add in (h, h % 4 - 1)]
    sent = [engine.batch(product).call(slice(0, 1)).commands for product in products]
    assert len(set(map(len, sent))) == lengths


@pytest.mark.parametrize("q", [2, 4, 8, 2048])
def test_small_addends_in_any_modulus_with_or_without_a_compiler(host_code, q, rng):
    h, r = random_dense(rng, 101, 3, q), random_sparse(rng, 101, 3, 3)
    product = Product.checked(h, r, q, rng.integers(-1, 3, (3, 101), np.int16))
    found = multiply(na.open("emu", "sparse-64"), product)
    np.testing.assert_array_equal(found, multiply(na.open("numpy"), product))


def test_the_driver_packs_only_a_batch_and_only_with_native_code(host_code):
    emulator, sizes = na.open("emu", "sparse-64"), []

    def carry(commands, result_words):
        sizes.append(result_words)
        words = np.frombuffer(commands, np.uint16).reshape(-1, 8)
        return exchange(emulator, calls.Call(words, result_words, 10_000)).results.tobytes()

    device = na.connect("sparse-64", carry)
    for count in (1, 2):
        device.convolve(np.ones((count, 743), int), na.Sparse([1], []), 2048)
    assert sizes[-2:] == [1 + 93, 1 + 2 * (64 if columns.library() else 93)]


@pytest.mark.parametrize(("n", "weight", "clocks"), [(743, 16, 192), (743, 2, 186), (721, 2, 184)])
def test_half_a_finisher_holds_back_only_lists_of_under_16_entries(n, weight, clocks, rng):
    """It takes two clocks a row, and at N = 721 a further row to flush the last word."""
    device = na.open("emu", "sparse-64")
    assert steady_clocks(device, rng, n, [weight], key_per_operation=False) == clocks


def test_the_documented_example():
    page = (Path(__file__).parents[2] / "docs" / "wire-format.md").read_text()
    listed = re.findall(r"^(?:[0-9a-f]{4} ){8}", page.partition("### Packed")[2], re.MULTILINE)
    words = np.uint16([[int(slot, 16) for slot in line.split()] for line in listed])
    r, m = na.Sparse([1], []), np.resize([1, 0, -1], 16)
    call = na.encode("sparse-16", np.arange(16), r, 32, m, packed=True)
    assert call.commands == words[:-2].tobytes()
    results = exchange(na.open("emu", "sparse-16"), calls.Call(words[:-2], 2, 1000)).results
    np.testing.assert_array_equal(results, words[-2:])
    assert call.decode(results.tobytes()).tolist() == list((np.roll(range(16), 1) + m) % 32)
