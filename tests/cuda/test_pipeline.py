"""Chunking, sharding and faults, with no GPU: the real driver on a stand-in for CuPy's runtime."""

import dataclasses
import sys
import types

import numpy as np
import pytest
from benchmarks import rsa

import ntru_accel as na
from ntru_accel import sves
from ntru_accel._operations.product import Centre, Product
from ntru_accel._targets.cuda import lanes, pipeline, products, runtime
from support import multiply, random_dense, random_multiplier, random_sparse

MODEL = na.open("numpy")
N = 50
STRATEGIES = [{}, {"transfer": "zero-copy"}, {"gpus": [0, 0]}, {"gpus": [1, 0, 2]}]


@pytest.fixture
def machine(machine, monkeypatch):
    monkeypatch.setattr(pipeline, "_LARGEST_CHUNK", 4000)
    return machine


@pytest.fixture
def product(rng):
    r = random_sparse(rng, N, 3, 2, 400)
    return Product.checked(random_dense(rng, N), r, 2048, random_dense(rng, N, 400))


def check(device, product):
    np.testing.assert_array_equal(multiply(device, product), multiply(MODEL, product))


@pytest.mark.parametrize("options", STRATEGIES, ids=str)
@pytest.mark.parametrize("is_pinned", [False, True])
def test_every_strategy_equals_the_model(machine, rng, options, is_pinned):
    place = machine.pinned if is_pinned else np.asarray
    with na.open("cuda", **options) as device:
        for batch in (1, 230, 17):
            h, m = (place(random_dense(rng, N, batch).astype(np.uint16)) for _ in range(2))
            lists = na.Sparse(place(rng.integers(0, N, (batch, 3))), [])
            check(device, Product.checked(h[0], lists, 2048, m[::-1]))
            check(device, Product.checked(h, random_multiplier(rng, N, (2, 3, 4), batch), 64, m))
            check(device, Product.checked(h, m, 1 << 16))
            for centre in Centre:
                secret = random_sparse(rng, N, 4, 4)
                check(device, Product.checked(h, secret, 16, h, triple=True, centre=centre))
        assert device.convolve(h[:0], secret, 8).shape == (0, N)


def test_large_arrays_are_staged_by_threads(machine, monkeypatch, product):
    monkeypatch.setattr(pipeline, "_WORTH_A_THREAD", 100)
    monkeypatch.setattr(pipeline, "_COPY_THREADS", 3)
    check(na.open("cuda"), product)


def test_gpus_take_equal_shares(machine, product):
    multiply(na.open("cuda", gpus=[2, 0]), product)
    counts = [count for _, _, count in machine.launches]
    assert [gpu for gpu, _, _ in machine.launches] == [2, 0] * 11
    assert counts == [19] * 21 + [1]  # 4000 bytes, at 100 in, 10 of indices and 100 out.


def test_zero_copy_copies_nothing_and_a_ciphertext_goes_once(machine, rng):
    e, secret = machine.pinned(random_dense(rng, 128, 5)), random_sparse(rng, 128, 1, 1)
    product = Product.checked(e, secret, 2048, e)
    multiply(na.open("cuda", transfer="zero-copy"), product)
    assert machine.copied == 0
    multiply(na.open("cuda"), product)
    assert machine.copied == 2 * e.nbytes + 2 * lanes._ALIGNMENT


def test_pinned_arrays_are_never_staged(machine, monkeypatch, product):
    staged, copy = [], pipeline.Pipeline._copy
    monkeypatch.setattr(
        pipeline.Pipeline, "_copy", lambda *given: (staged.append(given[2].shape), copy(*given))
    )
    r = na.Sparse(machine.pinned(product.r.plus), machine.pinned(product.r.minus))
    check(na.open("cuda"), Product.checked(product.h, r, 2048, machine.pinned(product.add)))
    assert set(staged) == {(N,)}


def test_other_targets_check_borrowed_indices(machine):
    indices = machine.pinned(np.array([1]))
    r = na.Sparse(indices, [])
    assert MODEL.convolve([1, 2, 3], r, 8).tolist() == [3, 1, 2]
    indices[0] = 3
    with pytest.raises(na.InvalidInput, match="limit is 2"):
        MODEL.convolve([1, 2, 3], r, 8)


@pytest.mark.parametrize("memory", ["gpu", "pinned"])
def test_chunks_shrink_until_they_fit(machine, product, memory):
    device = na.open("cuda")
    machine.limits[memory] = 1000
    with pytest.raises(na.DeviceError, match="out of memory"):
        multiply(device, product)
    assert not machine.launches
    machine.limits[memory] = 8000
    check(device, product)
    assert max(count for _, _, count in machine.launches) == 4


@pytest.mark.parametrize(
    ("failure", "raised"), [(RuntimeError, na.DeviceError), (KeyboardInterrupt, KeyboardInterrupt)]
)
def test_a_failure_returns_nothing_and_leaves_nothing_queued(machine, product, failure, raised):
    def fail():
        machine.failure = None
        raise failure

    device, machine.failure = na.open("cuda"), fail
    with pytest.raises(raised):
        multiply(device, product)
    assert device.last_run is None
    assert not any(stream.queue for stream in machine.streams)
    check(device, product)


def test_a_gpu_that_hangs_is_not_used_again(machine, product):
    def hang():
        raise na.DeviceError("did not finish")

    device, machine.failure = na.open("cuda"), hang
    for message in ("did not finish", "never finished an earlier call"):
        with pytest.raises(na.DeviceError, match=message):
            multiply(device, product)


def test_overlapping_spans_count_once():
    spans = [("up", 3, 4), ("up", 0, 5), ("up", 4, 6), ("up", 8, 9), ("kernel", 1, 2)]
    phases = {"up": 0, "kernel": 10}
    pipeline.add_busy_times([runtime.Span(*span) for span in spans], phases)
    assert phases == {"up": 7, "kernel": 11}


@pytest.mark.parametrize(
    ("weights", "keys", "rows", "best", "without_tensor_cores"),
    [
        ((4,), None, 2, "sparse", "sparse"),
        ((60,), None, 2, "tensor", "sparse"),
        ((60,), 2, None, "tensor", "sparse"),
        ((60,), 2, 2, "tensor", "sparse"),
        ((60, 60, 60), None, 2, "sparse", "sparse"),
        (None, None, 2, "tensor", "naive"),
        (None, 2, 2, "tensor", "naive"),
    ],
)
def test_the_choice_of_kernel(machine, rng, weights, keys, rows, best, without_tensor_cores):
    r = random_multiplier(rng, 200, weights, rows) if weights else random_dense(rng, 200, rows)
    for machine.has_tensor_cores in (True, False):
        na.open("cuda").convolve(random_dense(rng, 200, keys), r, 2048)
    assert [kernel for _, kernel, _ in machine.launches] == [best, without_tensor_cores]


ONE = na.Sparse([0], [])


@pytest.mark.parametrize(
    ("kernel", "h", "r", "message"),
    [
        ("auto", [0] * (products.MAX_N + 1), ONE, "N up to 2048.*numpy can"),
        ("sparse", [1], [1], "takes r as a Sparse"),
        ("tensor", [1], na.ProductForm(ONE, ONE, ONE), "no ProductForm"),
    ],
)
def test_a_kernel_that_was_asked_for_is_never_replaced(machine, kernel, h, r, message):
    with pytest.raises(na.Unsupported, match=message):
        na.open("cuda", kernel=kernel).convolve(h, r, 8)


@pytest.mark.parametrize(("variable_time", "kernel"), [(False, "naive"), (True, "sparse")])
def test_an_older_gpu_runs_a_scheme_by_products_that_hide_their_indices(
    machine, variable_time, kernel
):
    machine.has_tensor_cores = False
    key = sves.PrivateKey.generate("EES401EP2")
    device = na.open("cuda", kernel="sparse", allow_variable_time=variable_time)
    ciphertexts = key.public_key().encrypt_batch([b"a", b"b"], device=device)
    assert key.decrypt_batch(ciphertexts, device=device) == [b"a", b"b"]
    assert key.decrypt_batch(ciphertexts, device=MODEL) == [b"a", b"b"]
    assert device.last_run.path == "products"
    assert {name for _, name, _ in machine.launches} == {kernel}


@pytest.mark.parametrize(
    "option",
    [{"kernel": "fast"}, {"transfer": None}, *({"gpus": bad} for bad in (0, [], [True], "01"))],
    ids=str,
)
def test_bad_options_are_named(option):
    (name,) = option
    with pytest.raises(na.InvalidInput, match=f"unknown {name}|{name} must be"):
        na.open("cuda", **option)


def test_operands_on_another_gpu_are_refused_and_not_copied(machine, monkeypatch, product):
    class OnGpu(np.ndarray):
        device = types.SimpleNamespace(id=1)

    monkeypatch.setitem(sys.modules, "cupy", types.SimpleNamespace(ndarray=OnGpu))
    elsewhere = dataclasses.replace(product, h=product.h.view(OnGpu))
    with pytest.raises(na.InvalidInput, match=r"gpus=\[0\], not \[1\]"):
        multiply(na.open("cuda"), elsewhere)


def test_a_broken_cupy_shows_its_cause(monkeypatch, tmp_path):
    (tmp_path / "cupy.py").write_text("raise ImportError('libcuda.so.1 is missing')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "cupy", raising=False)
    with pytest.raises(na.MissingTool, match=r"fails to load \(libcuda"):
        na.open("cuda")


def no_driver():
    raise RuntimeError("cudaErrorInsufficientDriver")


@pytest.mark.parametrize(
    ("count", "message"),
    [
        (None, r"pip install 'cupy-cuda13x\[ctk\]"),
        (no_driver, "Driver.*nvidia-smi"),
        (int, "no GPU"),
    ],
)
def test_what_is_missing_comes_with_its_remedy(monkeypatch, count, message):
    space = types.SimpleNamespace
    cupy = count and space(cuda=space(runtime=space(getDeviceCount=count)))
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    with pytest.raises(na.MissingTool, match=message):
        na.open("cuda")


@pytest.mark.parametrize("exponent", [1, 2, 31, *rsa.exponents(1024).values()], ids=range(6))
def test_signed_digits_are_the_non_adjacent_form(exponent):
    for signed in (False, True):
        digits = rsa.digits(exponent, signed=signed)
        assert sum(digit << place for place, digit in enumerate(reversed(digits))) == exponent
        assert digits[0] == 1
    assert np.count_nonzero(digits) == (3 * exponent ^ exponent).bit_count()


@pytest.mark.parametrize("options", STRATEGIES, ids=str)
def test_buffers_are_wiped_when_they_are_outgrown_and_at_close(machine, product, options):
    with na.open("cuda", **options) as device:
        check(device, product.rows(0, 1))
        outgrown = list(machine.regions.values())
        check(device, product)
        last = list(machine.regions.values())
        assert outgrown
        assert not any(map(any, outgrown))
        assert any(map(any, last))
    assert not any(map(any, last))
