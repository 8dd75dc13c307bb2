"""Target cuda against the model, and the RSA baseline against `pow`. These need a GPU."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from benchmarks import rsa

import ntru_accel as na
from ntru_accel import explore, textbook
from ntru_accel._cli import main
from ntru_accel._operations.product import Centre, Product
from ntru_accel._runtime import backend_of
from ntru_accel._targets.cuda import pipeline
from support import multiply, random_dense, random_multiplier, random_sparse, unavailable

pytestmark = pytest.mark.usefixtures("cupy")

MODEL = na.open("numpy")
KERNELS = ["naive", "sparse", "tensor"]
STRATEGIES = [{}, {"transfer": "zero-copy"}, {"gpus": [0, 0]}]


def check(product, **options):
    with na.open("cuda", **options) as device:
        np.testing.assert_array_equal(multiply(device, product), multiply(MODEL, product))


def pinned(array):
    import cupyx

    copy = cupyx.empty_pinned(array.shape, np.uint16)
    copy[...] = array
    return copy


@pytest.mark.parametrize("name", explore.WORKLOADS)
def test_every_parameter_set_on_every_kernel(rng, name):
    workload, batch = explore.Workload.named(name), 37
    n, q, weights = workload.n, workload.q, workload.weights
    h, m = (random_dense(rng, n, batch, q) for _ in range(2))
    r, secret = random_multiplier(rng, n, weights, batch), random_multiplier(rng, n, weights)
    for kernel in KERNELS if len(weights) == 1 else ["sparse"]:
        check(Product.checked(h[0], r, q, m), kernel=kernel)
        for centre in Centre:
            check(Product.checked(h, secret, q, h, triple=True, centre=centre), kernel=kernel)
    check(Product.checked(h, r, q, m))


@pytest.mark.parametrize("n", [1, 2, 31, 64, 65, 250, 2047, 2048])
@pytest.mark.parametrize("kernel", ["auto", *KERNELS])
def test_ragged_shapes(rng, kernel, n):
    def lists(plus, minus, batch):  # Indices repeat, and the minus list is shared.
        return na.Sparse(rng.integers(0, n, (batch, plus)), rng.integers(0, n, minus))

    for batch, q, plus, minus in [(1, 2, 0, 0), (33, 256, 33, 0), (70, 1 << 16, 5, 64)]:
        h, m = rng.integers(0, 1 << 16, (2, batch, n), np.uint16)
        r = lists(plus, minus, batch)
        if kernel == "auto":
            r = na.ProductForm(r, lists(2, 3, batch), lists(minus, plus, batch))
        check(Product.checked(h[0], r, q, m), kernel=kernel)
        check(Product.checked(h[0], r, q, centre=Centre.HALF_NEGATIVE), kernel=kernel)
        check(Product.checked(h, r, q, m[0]), kernel=kernel)
        check(Product.checked(h, r, q, m[0], secret=True), kernel=kernel)


@pytest.mark.parametrize("kernel", ["auto", "naive", "tensor"])
@pytest.mark.parametrize("n", [5, 701])
def test_dense_products_are_exact_at_every_extreme(rng, kernel, n):
    a, b = rng.integers(0, 1 << 16, (2, 40, n), np.uint16)
    a[:4], b[:4] = [[0xFFFF], [0x8080], [0x7F7F], [0x7F80]], 0x8080
    for q in (256, 8192, 1 << 16):
        for h, r in [(a, b[0]), (a, b[9]), (b[0], a), (b[9], a), (a[9], b[9])]:
            check(Product.checked(h, r, q), kernel=kernel)
        check(Product.checked(a, b, q), kernel=kernel)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("repeats", [127, 128, 700])
def test_a_repeated_index_may_outgrow_a_byte(rng, kernel, repeats):
    h = random_dense(rng, 65, 3, 1 << 16)
    for r in (na.Sparse([7] * repeats, [9]), na.Sparse([], [7] * repeats)):
        check(Product.checked(h, r, 1 << 16), kernel=kernel)
        check(Product.checked(h[0], r, 1 << 16), kernel=kernel)


@pytest.mark.parametrize("kernel", KERNELS)
def test_blocks_stride_over_a_batch_larger_than_the_gpu(rng, kernel):
    h, m = random_dense(rng, 31), random_dense(rng, 31, 50_001)
    check(Product.checked(h, random_sparse(rng, 31, 3, 4, len(m)), 2048, m), kernel=kernel)


@pytest.mark.parametrize("options", STRATEGIES, ids=str)
@pytest.mark.parametrize("place", [np.asarray, pinned])
def test_transfer_strategies_in_many_chunks(rng, monkeypatch, options, place):
    monkeypatch.setattr(pipeline, "_LARGEST_CHUNK", 40_000)
    h, m = (place(random_dense(rng, 250, 1001)) for _ in range(2))
    check(Product.checked(h, random_multiplier(rng, 250, (4, 5, 6), 1001), 2048, m), **options)
    check(Product.checked(h, random_sparse(rng, 250, 3, 3), 2048, h, triple=True), **options)


def test_results_are_pinned_if_the_operands_are(rng):
    m = random_dense(rng, 65, 9).astype(np.uint16)
    with na.open("cuda") as device:
        results = [device.convolve(m[0], na.Sparse([1], []), 8, add) for add in (m, pinned(m))]
        assert list(map(backend_of(device)._gpus[0].is_pinned, results)) == [False, True]


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("dtype", [np.uint16, np.int64])
def test_cupy_arrays_stay_on_the_gpu(cupy, rng, kernel, dtype):
    h, m = random_dense(rng, 65), rng.integers(-9, 9, (50, 130))
    indices = rng.integers(0, 65, (50, 12))
    expected = MODEL.convolve(h, na.Sparse(indices[:, :5], indices[:, 5::2]), 2048, m[::-1, :65])
    with na.open("cuda", kernel=kernel) as device, cupy.cuda.Stream(non_blocking=True):
        lists, add = cupy.asarray(indices).astype(dtype), cupy.asarray(m).astype(dtype)
        found = device.convolve(h, na.Sparse(lists[:, :5], lists[:, 5::2]), 2048, add[::-1, :65])
        np.testing.assert_array_equal(found.get(), expected)
        assert device.convolve(h, na.Sparse(lists[:0], []), 2048).get().shape == (0, 65)


@pytest.mark.parametrize("dtype", [np.int16, np.int8])
def test_cupy_arrays_are_not_copied(cupy, dtype):
    h, m = cupy.ones(65, np.uint16), cupy.ones((4096, 65), dtype)
    indices, sizes = cupy.zeros((4096, 8), np.uint16), []

    def allocate(size):
        sizes.append(size)
        return cupy.get_default_memory_pool().malloc(size)

    with na.open("cuda") as device, cupy.cuda.using_allocator(allocate):
        found = device.convolve(h, na.Sparse(indices[:, :5], indices[:, 5:]), 2048, m)
    assert sizes == [found.nbytes]
    assert (found.get() == 3).all()


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
def test_addends_of_one_byte_are_read_as_they_are(cupy, rng, kernel, dtype):
    import cupyx

    h, r = random_dense(rng, 65), random_sparse(rng, 65, 3, 4, 50)
    m = cupyx.empty_pinned((50, 65), dtype)
    m[...] = rng.integers(0, 256, m.shape).astype(dtype)
    expected = MODEL.convolve(h, r, 1 << 16, m.astype(int))
    with na.open("cuda", kernel=kernel) as device:
        for target, add in ((device, m), (device, cupy.asarray(m)), (na.open("cpu"), m)):
            np.testing.assert_array_equal(
                cupy.asnumpy(target.convolve(h, r, 1 << 16, add)), expected
            )


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(("dtype", "bad"), [("u2", 65), ("u2", 65535), ("i2", -1), ("i8", 65539)])
def test_indices_on_the_gpu_are_checked(cupy, kernel, dtype, bad):
    indices = cupy.zeros((100, 40), dtype)
    with na.open("cuda", kernel=kernel) as device:
        indices[99, 39] = bad
        with pytest.raises(na.InvalidInput, match="index out of range"):
            device.convolve(np.ones(65, int), na.Sparse([], indices), 64)
        indices[99, 39] = 64
        assert (device.convolve(np.ones(65, int), na.Sparse([], indices), 64).get() == 24).all()


@pytest.mark.parametrize("options", STRATEGIES, ids=str)
def test_pinned_indices_are_borrowed_and_still_checked(options):
    indices, h = pinned(np.zeros((100, 40))), np.ones(65, int)
    r = na.Sparse(indices, [])
    assert np.shares_memory(r.plus, indices)
    for device in (na.open("cuda", **options), na.open("cpu"), MODEL):
        indices[99, 39] = 65
        with pytest.raises(na.InvalidInput, match="limit is 64"):
            device.convolve(h, r, 64)
        indices[99, 39] = 64
        assert (device.convolve(h, r, 64) == 40).all()


def test_other_targets_refuse_cupy_arrays(cupy):
    with pytest.raises(na.Unsupported, match="only target cuda"):
        MODEL.convolve(cupy.arange(5), [1, 0, 0, 0, 0], 8)


def test_a_batch_larger_than_the_memory_left(cupy, rng):
    h, m = random_dense(rng, 250), random_dense(rng, 250, 20_000).astype(np.uint16)
    r, resident, pool = na.Sparse([1], [2]), cupy.asarray(m), cupy.cuda.MemoryPool()
    with cupy.cuda.using_allocator(pool.malloc), na.open("cuda") as device:
        pool.set_limit(size=1)
        with pytest.raises(na.DeviceError, match="out of memory, even for"):
            device.convolve(h, r, 2048, m)
        pool.set_limit(size=m.nbytes // 10)
        with pytest.raises(na.DeviceError, match=r"out of memory.*NumPy arrays"):
            device.convolve(h, r, 2048, resident)
        np.testing.assert_array_equal(device.convolve(h, r, 2048, m), MODEL.convolve(h, r, 2048, m))


def test_what_the_gpu_cannot_do_is_refused(cupy):
    with pytest.raises(na.InvalidInput, match="no GPU 99"):
        na.open("cuda", gpus=[99])
    with na.open("cuda", kernel="tensor") as device, pytest.raises(na.Unsupported, match="Product"):
        device.convolve([1, 2], na.ProductForm(*[na.Sparse([0], [])] * 3), 8)


def test_threads_share_a_device(rng):
    h, r = random_dense(rng, 250, 8), random_sparse(rng, 250, 3, 3, 500)
    with na.open("cuda") as device, ThreadPoolExecutor(4) as pool:
        for key, found in zip(h, pool.map(lambda key: device.convolve(key, r, 8), h), strict=True):
            np.testing.assert_array_equal(found, MODEL.convolve(key, r, 8))


@pytest.mark.parametrize("name", ["NTRU401", "NTRU503", "NTRU1171-product"])
def test_textbook_ntru_decrypts_as_the_model_does(rng, name):
    key = textbook.PrivateKey.generate(name, rng=rng)
    with na.open("cuda") as device:
        e = key.public_key().encrypt(rng.integers(-1, 2, (20, key.n)), device=device, rng=rng)
        found, expected = (key.decrypt(e, device=d, errors="ignore") for d in (device, MODEL))
        np.testing.assert_array_equal(found, expected)


SCRIBBLE = """
extern "C" __global__ void scribble(volatile int* words, int count, long long clocks) {
  for (const long long start = clock64(); clock64() - start < clocks;) {
    for (int i = threadIdx.x; i < count; i += blockDim.x) words[i] = -1;
  }
}
"""


def test_a_block_that_the_caller_has_freed_but_still_writes_is_waited_for(cupy, rng):
    product = Product.checked(random_dense(rng, 401, 64), random_sparse(rng, 401, 9, 9), 2048, None)
    check(product)  # Leaves pinned memory in its pool, since pinning more might wait for the GPU.
    with na.open("cuda") as device, cupy.cuda.Stream():
        multiply(device, product.rows(0, 1))
        backend_of(device)._pipeline._lanes[0].release()
        freed = cupy.empty(1 << 15, np.int32)
        address = freed.data.ptr
        cupy.RawKernel(SCRIBBLE, "scribble")((1,), (1024,), (freed, np.int32(freed.size), 1 << 30))
        del freed
        found = multiply(device, product)
        assert backend_of(device)._pipeline._lanes[0].address == address
    np.testing.assert_array_equal(found, multiply(MODEL, product))


def test_closing_wipes_the_buffers(cupy, rng):
    with na.open("cuda") as device:
        device.convolve(random_dense(rng, 401, 64), random_sparse(rng, 401, 9, 9), 2048)
        lane = backend_of(device)._pipeline._lanes[0]
        buffers = lane.pinned, cupy.ndarray(lane._gpu_size, np.uint8, lane._memory)
        assert all(buffer.any() for buffer in buffers)
    assert not any(buffer.any() for buffer in buffers)


@pytest.mark.parametrize("bits", rsa.SIZES)
@pytest.mark.parametrize("signed", [False, True])
def test_rsa_equals_pow(bits, signed):
    drawn, bases = rsa.operands(bits, 5)
    for modulus, numbers in [(drawn, bases), ((1 << bits) - 1, [1 << bit for bit in (1, 700)])]:
        numbers = [*numbers, 1, modulus - 1]
        for exponent in (1, 3, 65537, *rsa.exponents(bits).values()):
            found, _ = rsa.powers(rsa.limbs(numbers, bits), exponent, modulus, signed=signed)
            expected = [pow(number, exponent, modulus) for number in numbers]
            np.testing.assert_array_equal(found, rsa.limbs(expected, bits))


PRODUCTS, SCHEMES = "cuda/test_on_gpu.py", "cuda/test_schemes_on_gpu.py"
SANITIZED = [
    ("memcheck", PRODUCTS, "ragged or extreme or strategies"),
    ("memcheck", PRODUCTS, "on_the_gpu or one_byte or (pow and 1024) or NTRU1171"),
    ("memcheck", SCHEMES, "EES743 or EES449 or kem_equals or odd or each_row or chunks"),
    ("memcheck", "sves/test_known_answers.py", "cuda"),
    ("memcheck", "sves/test_rejection.py", "cuda"),
    ("memcheck", "kem/test_known_answers.py", "cuda"),
    ("memcheck", "kem/test_rejection.py", "cuda"),
    ("initcheck", PRODUCTS, "ragged or strategies"),
    ("initcheck", SCHEMES, "EES743 or EES449 or kem_equals"),
    (
        "racecheck",
        PRODUCTS,
        "(ragged and (31 or 250)) or (stride and not naive) or (extreme and 5)",
    ),
    ("racecheck", SCHEMES, "EES443 or (kem_equals and (509 or 701))"),
    ("synccheck", PRODUCTS, "(ragged and (31 or 250)) or (extreme and 5)"),
    ("synccheck", SCHEMES, "EES443 or (kem_equals and (509 or 701))"),
]


@pytest.mark.parametrize(("tool", "file", "tests"), SANITIZED)
def test_clean_under_the_sanitizer(tool, file, tests):
    if shutil.which("compute-sanitizer") is None:
        unavailable("compute-sanitizer is not on PATH: it comes with the CUDA toolkit")
    # Without CuPy's pool, which would hide an access just outside an array.
    script = "import cupy, pytest, sys; cupy.cuda.set_allocator(None); sys.exit(pytest.main())"
    command = ["compute-sanitizer", "--tool", tool, "--error-exitcode=9", sys.executable, "-c"]
    command += [script, "-q", Path(__file__).parents[1] / file]
    command += ["-k", f"({tests}) and not sanitizer"]
    environment = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    run = subprocess.run(command, capture_output=True, text=True, timeout=800, env=environment)
    assert run.returncode == 0, run.stdout[-3000:] + run.stderr[-3000:]
    assert " 0 errors" in run.stdout or "(0 errors, 0 warnings)" in run.stdout


def test_bench_splits_the_time_into_phases(tmp_path):
    path = tmp_path / "bench.json"
    assert main(["bench", "--target=cuda", "--max-batch=8", f"--json={path}"]) == 0
    rows = json.loads(path.read_text())["measurements"]
    assert {row["memory"] for row in rows} == {"host", "array", "pinned", "gpu"}
    assert all(0 < row[key] < row["seconds"] for row in rows for key in ("transfer", "compute"))
