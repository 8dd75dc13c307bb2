"""The GPU's figures. Name some of schemes, kernels, transfers and rsa for only those."""

import functools
import statistics
import sys
import time

import cupy as cp
import cupyx
import numpy as np
import rsa
from cupy.cuda import cublas, runtime
from tables import report

import ntru_accel as na
from ntru_accel import kem, sves
from ntru_accel._operations.product import Centre, Product, arrays_of
from ntru_accel._runtime import Call
from ntru_accel.explore import Workload

MODEL = na.open("numpy")
GPU = runtime.getDeviceProperties(0)["name"].decode()
RESIDENT_BATCH = 1 << 20
SHARED_BYTES_A_CLOCK = 128


def multiply(device, product):
    with Call(device) as scheduler:
        return scheduler.multiply(product)


def seconds(work, runs=7):
    """The median wall time, with the GPU idle before and after."""
    times = []
    for _ in range(runs + 1):
        runtime.deviceSynchronize()
        start = time.perf_counter()
        work()
        runtime.deviceSynchronize()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def show(title, headings, rows):
    report(f"{title} ({GPU})", headings, rows, figure=title, machine=GPU)


def random_on_gpu(limit, *shape):
    return cp.random.randint(0, limit, shape, np.int32).astype(np.uint16)


def multiplier(workload, batch, place=cp.asarray):
    def indices(count):
        return place(random_on_gpu(workload.n, *batch, count))

    factors = [na.Sparse(indices(w - w // 2), indices(w // 2)) for w in workload.weights]
    return factors[0] if len(factors) == 1 else na.ProductForm(*factors)


def verify(product, results):
    """Rows from all over the batch. The tests compare whole batches."""
    for start in np.linspace(0, product.count - 8, 9).astype(int).tolist():
        part = product.rows(start, start + 8)
        halves = list(map(cp.asnumpy, arrays_of(part.r)))
        factors = list(map(na.Sparse, halves[::2], halves[1::2]))
        r = factors[0] if len(factors) == 1 else na.ProductForm(*factors)
        h, add = cp.asnumpy(part.h), cp.asnumpy(part.add)
        on_host = Product.checked(h, r, part.q, add, triple=part.triple, centre=part.centre)
        np.testing.assert_array_equal(
            cp.asnumpy(results[start : start + 8]), multiply(MODEL, on_host)
        )


def rate(product, runs=7, **options):
    with na.open("cuda", **options) as device:
        verify(product, multiply(device, product))
        return product.count / seconds(lambda: multiply(device, product), runs)


def resident(workload, keys, addend=np.int16):
    n, q, batch = workload.n, workload.q, RESIDENT_BATCH
    m = random_on_gpu(q, batch, n)
    if keys == "decryption":
        secret = multiplier(workload, ())
        return Product.checked(m, secret, q, m, triple=True, centre=Centre.HALF_POSITIVE)
    h = random_on_gpu(q, n) if keys == "one key" else random_on_gpu(q, batch, n)
    return Product.checked(h, multiplier(workload, (batch,)), q, m.astype(addend))


def shared_memory_floor(workload):
    attributes = cp.cuda.Device().attributes
    clocks = attributes["MultiProcessorCount"] * attributes["ClockRate"] * 1e3
    return clocks * SHARED_BYTES_A_CLOCK / (2 * workload.n * sum(workload.weights))


def cublas_rates(n, q=2048):
    """r in float16 times the circulant matrix: bare, reduced, and also made from its lists."""
    batch, width = RESIDENT_BATCH, -(-n // 64) * 64
    h = np.random.default_rng(n).integers(0, q, n)
    circulant = cp.zeros((width, width), np.float16)
    circulant[:n, :n] = cp.asarray([np.roll(h, i) for i in range(n)], np.float16)
    r, indices = cp.empty((batch, width), np.float16), random_on_gpu(n, batch, 212)
    expand = cp.RawKernel(
        """extern "C" __global__ void expand(const unsigned short* indices, unsigned* r) {
          __shared__ int dense[8][WIDTH];
          const size_t row = blockIdx.x * 8 + threadIdx.x / 32;
          const int lane = threadIdx.x % 32;
          int* mine = dense[threadIdx.x / 32];
          for (int i = lane; i < WIDTH; i += 32) mine[i] = 0;
          __syncwarp();
          #pragma unroll
          for (int j = lane; j < 212; j += 32) {
            atomicAdd(mine + indices[212 * row + j], j < 106 ? 1 : -1);
          }
          __syncwarp();
          #pragma unroll
          for (int i = lane; i < WIDTH / 2; i += 32) {
            const float low = mine[2 * i], high = mine[2 * i + 1];
            asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(r[WIDTH / 2 * row + i])
                : "f"(high), "f"(low));
          }
        }""",
        "expand",
        (f"-DWIDTH={width}",),
    )
    m, sums = random_on_gpu(q, batch, width), cp.empty((batch, width), np.float32)
    one, zero = np.ones(1, np.float32), np.zeros(1, np.float32)
    reduce = cp.RawKernel(
        """extern "C" __global__ void reduce(const float4* sums, const ushort4* m, ushort4* e) {
          const size_t i = blockIdx.x * 256ull + threadIdx.x;
          const float4 s = sums[i];
          const ushort4 a = m[i];
          const auto mod = [](float sum, int added) { return (int(sum) + added) & MASK; };
          e[i] = make_ushort4(mod(s.x, a.x), mod(s.y, a.y), mod(s.z, a.z), mod(s.w, a.w));
        }""",
        "reduce",
        (f"-DMASK={q - 1}",),
    )
    e = cp.empty_like(m)

    def multiply():
        half, single = runtime.CUDA_R_16F, runtime.CUDA_R_32F
        cublas.gemmEx(
            *(cp.cuda.Device().cublas_handle, 0, 0, width, batch, width, one.ctypes.data),
            *(circulant.data.ptr, half, width, r.data.ptr, half, width, zero.ctypes.data),
            *(sums.data.ptr, single, width, cublas.CUBLAS_COMPUTE_32F, cublas.CUBLAS_GEMM_DEFAULT),
        )

    def whole():
        multiply()
        reduce((e.size // 1024,), (256,), (sums, m, e))

    def from_lists():
        expand((batch // 8,), (256,), (indices, r))
        whole()

    from_lists()
    expected = MODEL.convolve(h, na.Sparse(*np.hsplit(indices[-8:].get(), 2)), q, m[-8:, :n].get())
    np.testing.assert_array_equal(e[-8:, :n].get(), expected)
    works = multiply, whole, from_lists
    return [batch / seconds(work) for work in works]


def kernels():
    rows = []
    for name in ("NTRU1171-product", "EES743EP1", "NTRU1171", "EES1087EP1", "EES659EP1", "NTRU401"):
        workload = Workload.named(name)
        floor, plain = shared_memory_floor(workload), len(workload.weights) == 1
        for keys in ("one key", "a key each", "decryption"):
            product = resident(workload, keys)
            sparse = rate(product, kernel="sparse")
            narrow = keys != "decryption" and rate(
                resident(workload, keys, np.int8), kernel="sparse"
            )
            naive = plain and rate(product, 1, kernel="naive")
            tensor = plain and rate(product, kernel="tensor")
            rates = [f"{x / 1e6:.1f}" if x else "" for x in (naive, tensor, sparse, floor)]
            shares = [f"{x / floor:.0%}" if x else "" for x in (sparse, narrow)]
            rows.append(
                [f"{workload.n}, {'+'.join(map(str, workload.weights))}", keys, *rates, *shares]
            )
            if (name, keys) == ("NTRU1171", "one key"):
                ours = tensor
    headings = (
        "N, weight",
        "Form",
        "naive",
        "tensor",
        "sparse",
        "Floor",
        "sparse / floor",
        "With int8",
    )
    show("Products, with data on the GPU", headings, rows)

    names = ("bare", "then a fused reduction", "the same, from index lists")
    rates = {f"cuBLAS, {name}": x for name, x in zip(names, cublas_rates(1171), strict=True)}
    rows = [[name, f"{x / 1e6:.1f}", f"{ours / x:.2f}x"] for name, x in rates.items()]
    show(
        "The tensor kernel against cuBLAS", ("Baseline", "Million op/s", "tensor / baseline"), rows
    )


def scheme_rates(gpu, name, place):
    """To send and to receive, in millions a second, with the arrays on the GPU or pinned."""
    how = {"device": gpu, "output": "device" if place is cp.asarray else "array"}
    some = slice(None, None, 1021)
    if name in kem.PARAMETER_SETS:
        key = kem.PrivateKey.generate(name)
        send = functools.partial(key.public_key().encapsulate_batch, RESIDENT_BATCH, **how)
        ciphertexts, expected = (place(cp.asarray(part)) for part in send())
        receive = functools.partial(key.decapsulate_batch, ciphertexts, **how)
        found, on_cpu = receive(), key.decapsulate_batch(cp.asnumpy(ciphertexts[some]))
    else:
        key = sves.PrivateKey.generate(name)
        expected = place(random_on_gpu(256, RESIDENT_BATCH, 32).astype(np.uint8))
        send = functools.partial(key.public_key().encrypt_batch, expected, **how)
        receive = functools.partial(key.decrypt_batch, ciphertexts := send(), **how)
        found, on_cpu = receive().data[:, :32], key.decrypt_batch(cp.asnumpy(ciphertexts[some]))
    assert (found == expected).all()
    assert on_cpu == [row.tobytes() for row in cp.asnumpy(expected[some])]
    return [f"{RESIDENT_BATCH / seconds(work) / 1e6:.1f}" for work in (send, receive)]


def schemes():
    names = "EES443EP1", "EES743EP1", "EES1171EP1", "EES1499EP1", *kem.PARAMETER_SETS
    with na.open("cuda") as gpu:
        rows = [
            [name, *scheme_rates(gpu, name, cp.asarray), *scheme_rates(gpu, name, pinned)]
            for name in names
        ]
    headings = ("Set", "Send, on the GPU", "Receive, on the GPU", "Send, host", "Receive, host")
    show("Whole operations on the GPU", headings, rows)


def pcie_rates(source, sink):
    """Bytes a second for two pinned arrays: up alone, down alone, and each way with both at once.

    The rates depend on where in the host's memory the arrays lie.
    """
    size = source.nbytes
    memory, streams = cp.empty((2, size), np.uint8), (cp.cuda.Stream(), cp.cuda.Stream())

    def up():
        memory[0].data.copy_from_host_async(source.ctypes.data, size, streams[0])

    def down():
        memory[1].data.copy_to_host_async(sink.ctypes.data, size, streams[1])

    return [size / seconds(work) for work in (up, down, lambda: (up(), down()))]


def pinned(array):
    return array.get(out=cupyx.empty_pinned(array.shape, array.dtype))


def host_product(workload, batch):
    h, m = random_on_gpu(workload.q, workload.n), random_on_gpu(workload.q, batch, workload.n)
    return Product.checked(h.get(), multiplier(workload, (batch,), pinned), workload.q, pinned(m))


def transfers():
    rows = []
    for name in ("NTRU1171-product", "NTRU1171", "EES743EP1"):
        product = host_product(Workload.named(name), 1 << 19)
        sent = sum(array.nbytes for array in product.arrays) / product.count
        found, received = rate(product, 15), 2 * product.n
        # CuPy's pool hands back the memory that held the results.
        up, down, both = pcie_rates(product.add, cupyx.empty_like_pinned(product.add))
        one_way = min(up / sent, down / received)
        # Both directions run until the lighter is done, and then the heavier runs alone.
        two_way = 1 / (received / both + (sent - received) / up)
        link = " / ".join(f"{x / 1e9:.1f}" for x in (up, down, both))
        figures = f"{found / 1e6:.1f}", f"{found / one_way:.0%}", f"{found / two_way:.0%}"
        rows.append([name, f"{sent:,.0f} / {received:,}", link, *figures])
    headings = ("Bytes up / down", "GB/s up / down / both", "Million op/s", "Of one way", "Of both")
    show("Products from host to host", ("Workload", *headings), rows)

    workload, rows = Workload.named("NTRU503"), []
    whole = host_product(workload, int(5e9 / (2 * workload.n)))
    for gigabytes in (0.01, 0.1, 1, 5):
        product = whole.rows(0, int(gigabytes * 1e9 / (2 * workload.n)))
        pageable = Product.checked(product.h, product.on_host().r, product.q, product.add.copy())
        runs = 3 if gigabytes >= 1 else 9
        with na.open("cpu") as cpu:
            on_cpu = product.count / seconds(lambda: multiply(cpu, pageable), 1)  # noqa: B023
        rates = [rate(product, runs), rate(product, runs, transfer="zero-copy")]
        rates += [rate(product, runs, gpus=[0, 0]), rate(pageable, min(runs, 2)), on_cpu]
        rows.append([f"{gigabytes:g}", *(f"{product.count / x * 1e3:,.2f}" for x in rates)])
    headings = ("GB", "Copies", "Zero copy", "GPU listed twice", "Copies, pageable", "Target cpu")
    show("The three transfer strategies", headings, rows)


def rsa_rate(bits, exponent, signed):
    modulus, bases = rsa.operands(bits, 16)
    copies = 256 * cp.cuda.Device().attributes["MultiProcessorCount"] * 3072 // bits // len(bases)
    numbers = np.tile(rsa.limbs(bases, bits), (2 * copies, 1))
    expected = rsa.limbs([pow(base, exponent, modulus) for base in bases], bits)
    rsa.powers(numbers[:1], 3, modulus, signed=signed)
    found, spent = rsa.powers(numbers, exponent, modulus, signed=signed)
    assert (found.reshape(-1, *expected.shape) == expected).all()
    return len(numbers) / spent


def against_rsa():
    rows, best = [], {}
    for bits in rsa.SIZES:
        for name, exponent in rsa.exponents(bits).items():
            binary, signed = (rsa_rate(bits, exponent, signed) for signed in (False, True))
            counts = [np.count_nonzero(rsa.digits(exponent, signed=s)) for s in (False, True)]
            figures = (
                *map(str, counts),
                f"{binary:,.0f}",
                f"{signed:,.0f}",
                f"{signed / binary:.2f}x",
            )
            rows.append([str(bits), name, *figures])
            best[bits] = max(best.get(bits, 0), binary, signed)
    headings = ("Bits", "Exponent", "Ones", "Signed digits", "Binary", "Signed", "Ratio")
    show("RSA on the GPU", headings, rows)

    product = resident(Workload.named("NTRU401"), "one key")
    rates = {f"NTRU401, {k}": rate(product, kernel=k) for k in ("naive", "sparse", "tensor")}
    rates = {
        "RSA-2048, light exponent": best[2048],
        "RSA-2048, e = 65537": rsa_rate(2048, 65537, False),
        **rates,
    }
    rows = [[name, f"{x:,.0f}", f"{x / best[2048]:,.0f}x"] for name, x in rates.items()]
    show("NTRU against RSA", ("Operation", "Op/s", "Ratio"), rows)


if __name__ == "__main__":
    parts = {"schemes": schemes, "kernels": kernels, "transfers": transfers, "rsa": against_rsa}
    cp.random.seed(1)
    for part in sys.argv[1:] or parts:
        parts[part]()
        cp.get_default_memory_pool().free_all_blocks()
