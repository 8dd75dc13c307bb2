"""Times the KEM.

Whatever is compared takes turns within one run, and the best turn of each counts.
"""

import argparse
import contextlib
import ctypes
import multiprocessing
import re
import sys
import time
from functools import cache, partial
from pathlib import Path

import numpy as np
from host import best_of, machine, rate, timed
from tables import table

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import bouncy_castle
import ntru_accel as na
from ntru_accel import kem
from ntru_accel._hardware.boards import boards
from ntru_accel._runtime.device import backend_of, phases_of
from ntru_accel._tools import native

SETS = ["ntruhps2048677", "ntruhrss701"]
BATCH = 4096
KEYS = 256
CALLS = 100
WARM_UP_SECONDS = 2


def operations(name, count, keys=KEYS, output="array"):
    """For each operation, a function of `device=` and how many it does."""
    key = kem.PrivateKey.generate(name)
    public = key.public_key()
    sent = public.encapsulate_batch(count, output=output)
    assert np.array_equal(key.decapsulate_batch(sent.ciphertexts, output=output), sent.secrets)
    return {
        "encapsulate": (partial(public.encapsulate_batch, count, output=output), count),
        "decapsulate": (partial(key.decapsulate_batch, sent.ciphertexts, output=output), count),
        "keygen": (partial(kem.PrivateKey.generate_batch, name, keys), keys),
    }


def single_calls(name):
    """As `operations`, with one in each call."""
    key = kem.PrivateKey.generate(name)
    public = key.public_key()
    ciphertext, secret = public.encapsulate()
    assert key.decapsulate(ciphertext) == secret
    raw_public, raw_private = public.to_bytes(), key.to_bytes()
    calls = {
        "encapsulate": public.encapsulate,
        "decapsulate": partial(key.decapsulate, ciphertext),
        "keygen": partial(kem.PrivateKey.generate, name),
        "new key": lambda: kem.PublicKey.from_bytes(raw_public).encapsulate(),
        "import": partial(kem.PrivateKey.from_bytes, raw_private),
    }

    def repeat(call):
        for _ in range(CALLS):
            call()

    return {operation: (partial(repeat, call), CALLS) for operation, call in calls.items()}


@cache
def many_keys(name):
    """The bytes of BATCH different public keys."""
    keys = kem.PrivateKey.generate_batch(name, BATCH)
    raw = [key.public_key().to_bytes() for key in keys]
    ciphertexts, secrets = kem.encapsulate_to(raw)
    assert list(map(kem.PrivateKey.decapsulate, keys, ciphertexts)) == secrets
    return raw


def to_many_keys(name, count, output="array"):
    """As one of `operations`. For arrays, the keys are a matrix too."""
    keys = many_keys(name) * (count // BATCH)
    if output == "array":
        keys = np.frombuffer(b"".join(keys), np.uint8).reshape(count, -1)
    return partial(kem.encapsulate_to, keys, output=output), count


def java_turn(ask, name, operation):
    count = 5 if operation == "keygen" else 100

    def turn():
        return int(ask("time", name, operation, count)[0]) / count / 1e9

    spent = 0
    while spent < WARM_UP_SECONDS:
        spent += turn() * count
    return turn


def authors_turn(path, name, operation, count=200):
    """It must agree with us, and is not charged for the calls through ctypes."""
    library = ctypes.CDLL(path)
    public, private, ciphertext, secret = (ctypes.create_string_buffer(4096) for _ in range(4))
    library.ntru_keypair(public, private)
    library.ntru_enc(ciphertext, secret, public)
    key = kem.PrivateKey.from_bytes(private[: kem.PrivateKey.generate(name).private_key_size])
    assert key.decapsulate(ciphertext[: key.ciphertext_size]) == secret[:32]
    function, *arguments = {
        "keygen": (library.ntru_keypair, public, private),
        "encapsulate": (library.ntru_enc, ciphertext, secret, public),
        "decapsulate": (library.ntru_dec, secret, ciphertext, private),
    }[operation]

    def repeated(function):
        return timed(time.thread_time, lambda: [function(*arguments) for _ in range(count)], count)

    overhead = best_of(5, {"empty": repeated(ctypes.CDLL(None).abs)})["empty"]
    return lambda: repeated(function)() - overhead


def microseconds(seconds):
    return f"{seconds * 1e6:.1f}" if seconds < 1e-4 else rate(1e-6 / seconds)


def against_others(options):
    device, jar = na.open("cpu", threads=1), bouncy_castle.find_jar()
    with contextlib.ExitStack() as stack:
        others = {}
        if options.avx2:
            folder = options.avx2.absolute()
            others["Authors' AVX2"] = lambda name, operation: authors_turn(
                folder / f"{name}.so", name, operation
            )
        if jar and not options.no_java:
            others["Bouncy Castle"] = partial(
                java_turn, stack.enter_context(bouncy_castle.running(jar))
            )
        elif not jar:
            print(f"\nLeft out: {bouncy_castle.REMEDY}")
        title = "Microseconds an operation on one core, by thread CPU time"
        theirs = (x for other in others for x in (other, "Ratio"))
        row = stack.enter_context(
            table("Set", "Call", "`cpu`", *theirs, title=title, figure="Against other code")
        )
        for name in SETS:
            arrays, lists = operations(name, BATCH), operations(name, BATCH, output="list")
            singles = single_calls(name)
            # A call, the others' operation that does the same, and our work.
            batches = [
                ("`encapsulate_batch`, arrays", "encapsulate", arrays["encapsulate"]),
                ("`encapsulate_batch`, lists", "encapsulate", lists["encapsulate"]),
                ("`encapsulate_to`, arrays", "encapsulate", to_many_keys(name, BATCH)),
                ("`encapsulate_to`, lists", "encapsulate", to_many_keys(name, BATCH, "list")),
                ("`decapsulate_batch`, arrays", "decapsulate", arrays["decapsulate"]),
                ("`decapsulate_batch`, lists", "decapsulate", lists["decapsulate"]),
                ("`generate_batch`", "keygen", arrays["keygen"]),
            ]
            calls = [
                *((*said, (partial(work, device=device), n)) for *said, (work, n) in batches),
                ("`encapsulate`", "encapsulate", singles["encapsulate"]),
                ("`PublicKey.from_bytes`, `encapsulate`", "encapsulate", singles["new key"]),
                ("`decapsulate`", "decapsulate", singles["decapsulate"]),
                ("`generate`", "keygen", singles["keygen"]),
                ("`PrivateKey.from_bytes`", None, singles["import"]),
            ]
            contenders = {call: timed(time.thread_time, *work) for call, _, work in calls}
            for other, turn in others.items():
                contenders |= {(other, operation): turn(name, operation) for operation in arrays}
            best = best_of(options.turns, contenders)
            for call, operation, _ in calls:
                cells = []
                for theirs in (best.get((other, operation)) for other in others):
                    ratio = theirs and f"{theirs / best[call]:.1f}"
                    cells += (microseconds(theirs), ratio) if theirs else ("", "")
                row(name, call, microseconds(best[call]), *cells)


def every_set(options):
    cpu, model = na.open("cpu", threads=1), na.open("numpy")
    title = "Microseconds to encapsulate / decapsulate / generate a key, by thread CPU time"

    def cell(turns, works, **device):
        contenders = {
            operation: timed(time.thread_time, partial(work, **device), done)
            for operation, (work, done) in list(works.items())[:3]
        }
        return " / ".join(map(microseconds, best_of(max(1, turns), contenders).values()))

    with table(
        "Set",
        "`cpu`, batched",
        "`cpu`, one a call",
        "`numpy`, batched",
        title=title,
        figure="Every set",
    ) as row:
        for name in kem.PARAMETER_SETS:
            row(
                name,
                cell(options.turns // 3, operations(name, BATCH), device=cpu),
                cell(options.turns // 3, single_calls(name)),
                cell(options.turns // 10, operations(name, 64, 1), device=model),
            )


def array_calls(name, count):
    works = operations(name, count)
    return {
        "`encapsulate_batch`": works["encapsulate"],
        "`encapsulate_to`": to_many_keys(name, count),
        "`decapsulate_batch`": works["decapsulate"],
    }


def threads(options):
    devices = [na.open("cpu", threads=count) for count in (1, 2)]
    title = f"Operations a second by wall time, in arrays of {8 * BATCH:,}"
    with table(
        "Set", "Call", "1 thread", "2 threads", "Ratio", title=title, figure="The KEM on threads"
    ) as row:
        for name in SETS:
            for call, (work, count) in array_calls(name, 8 * BATCH).items():
                turns = {
                    device: timed(time.perf_counter, partial(work, device=device), count)
                    for device in devices
                }
                one, two = best_of(max(2, options.turns // 3), turns).values()
                row(name, call, rate(one), rate(two), f"{one / two:.2f}")


def growth(options):
    device, sizes = na.open("cpu", threads=1), (BATCH, 10 * BATCH)
    title = f"ntruhrss701 in arrays of {sizes[0]:,} / {sizes[1]:,}"
    with table("Call", "Microseconds each", "MB beyond the results", title=title) as row:
        calls = [array_calls("ntruhrss701", count) for count in sizes]
        for call in calls[0]:
            works = [(partial(each[call][0], device=device), each[call][1]) for each in calls]
            turns = {count: timed(time.thread_time, work, count) for work, count in works}
            best = best_of(max(2, options.turns // 6), turns).values()
            with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as fresh:
                spare = [f"{fresh.apply(working_memory, (call, n)) / 1e6:.1f}" for n in sizes]
            row(call, " / ".join(map(microseconds, best)), " / ".join(spare))


def working_memory(call, count):
    """How far a call raises the peak memory of a new process, less the size of its results."""
    key = kem.PrivateKey.generate("ntruhrss701")
    public, device = key.public_key(), na.open("cpu", threads=1)
    keys = np.tile(np.frombuffer(public.to_bytes(), np.uint8), (count, 1))
    work = {
        "`encapsulate_batch`": partial(public.encapsulate_batch, count),
        "`encapsulate_to`": partial(kem.encapsulate_to, keys),
        "`decapsulate_batch`": partial(key.decapsulate_batch, keys),
    }[call]
    before = peak_memory()
    results = work(device=device, output="array")
    held = sum(x.nbytes for x in results) if isinstance(results, tuple) else results.nbytes
    return peak_memory() - before - held


def peak_memory():
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def targets(options):
    devices = {"`cpu`, 1 thread": na.open("cpu", threads=1)}
    devices[f"`cpu`, {native.usable_cores()} threads"] = na.open("cpu")
    try:
        gpu = na.open("cuda")
        devices[f"`cuda`, {backend_of(gpu).hardware}"] = gpu
    except na.MissingTool as error:
        print(f"\nLeft out: {error}")
    count, parts = 16 * BATCH, ["packing", "transfer", "compute"]
    title = f"Batches of {count:,} by wall time, and the calling thread's µs an operation"
    headings = "Set", "Operation", "Target", "A second", "Host", "Products"
    with table(*headings, *(f"of which {x}" for x in parts), title=title) as row:
        for name in SETS:
            for operation, (work, _) in list(operations(name, count, output="list").items())[:2]:
                for label, device in devices.items():
                    samples = []
                    for _ in range(max(2, options.turns // 6)):
                        work(device=device)
                        samples.append((device.last_run.seconds, dict(phases_of(device))))
                    seconds, phases = min(samples, key=lambda sample: sample[0])
                    products = phases.get("device")  # None where each thread makes its own.
                    spent = [products and seconds - products, products, *map(phases.get, parts)]
                    cells = ("" if x is None else f"{x / count * 1e6:.2f}" for x in spent)
                    row(name, operation, label, rate(seconds / count), *cells)


def overlay(options):
    megahertz = boards()["pynq-z2"].clock_mhz
    title = "ntruhrss701 on mac-701 (origin: emu), in batches of 16"
    headings = "Operation", "Products", "Clocks", f"Projected a second at {megahertz:g} MHz"
    with (
        na.open("emu", overlay="mac-701") as device,
        table(*headings, title=title, figure="The KEM's products on `mac-701`") as row,
    ):
        for operation, (work, count) in operations("ntruhrss701", 16, 16).items():
            work(device=device)
            run = device.last_run
            clocks = run.cycles / count
            row(operation, run.products // count, f"{clocks:,.0f}", rate(clocks / megahertz / 1e6))


TABLES = {x.__name__: x for x in (against_others, every_set, threads, growth, targets, overlay)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--avx2",
        type=Path,
        metavar="FOLDER",
        help="the authors' code, as SET.so with ntru_keypair, ntru_enc and ntru_dec",
    )
    parser.add_argument("--no-java", action="store_true", help="leave out Bouncy Castle")
    parser.add_argument("--turns", type=int, default=30, help="for the first table")
    parser.add_argument("--only", nargs="+", choices=TABLES, default=list(TABLES))
    options = parser.parse_args()
    print(machine())
    for chosen in options.only:
        TABLES[chosen](options)
