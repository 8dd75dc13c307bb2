"""Prints the tables of docs/kem.md.

Whatever is compared takes turns within one run, and the best turn of each counts.
"""

import argparse
import contextlib
import ctypes
import sys
import time
from functools import partial
from pathlib import Path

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
KEYS = 64
WARM_UP_SECONDS = 2


def operations(name, count, keys=KEYS):
    """For each operation, a function of `device=` and how many it does."""
    key = kem.PrivateKey.generate(name)
    public = key.public_key()
    sent = public.encapsulate_batch(count)
    assert key.decapsulate_batch(sent.ciphertexts) == sent.secrets
    return {
        "encapsulate": (partial(public.encapsulate_batch, count), count),
        "decapsulate": (partial(key.decapsulate_batch, sent.ciphertexts), count),
        "keygen": (partial(kem.PrivateKey.generate_batch, name, keys), keys),
    }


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


def against_others(options):
    device, jar = na.open("cpu", threads=1), bouncy_castle.find_jar()
    with contextlib.ExitStack() as stack:
        others = {}
        if jar:
            others["Bouncy Castle"] = partial(
                java_turn, stack.enter_context(bouncy_castle.running(jar))
            )
        else:
            print(f"\nLeft out: {bouncy_castle.REMEDY}")
        if options.avx2:
            folder = options.avx2.absolute()
            others["Authors' AVX2"] = lambda name, operation: authors_turn(
                folder / f"{name}.so", name, operation
            )
        title = "Operations a second on one core, by thread CPU time"
        theirs = (x for other in others for x in (other, "Ratio"))
        row = stack.enter_context(table("Set", "Operation", "`cpu`", *theirs, title=title))
        for name in SETS:
            for operation, (work, count) in operations(name, BATCH).items():
                contenders = {other: turn(name, operation) for other, turn in others.items()}
                contenders["cpu"] = timed(time.thread_time, partial(work, device=device), count)
                best = best_of(options.turns, contenders)
                ours = best.pop("cpu")
                cells = (
                    x for theirs in best.values() for x in (rate(theirs), f"{theirs / ours:.1f}")
                )
                row(name, operation, rate(ours), *cells)


def every_set(options):
    cpu, model = na.open("cpu", threads=1), na.open("numpy")
    title = "Microseconds to encapsulate / decapsulate / generate a key, by thread CPU time"
    with table(
        "Set", "`cpu`, batched", "`cpu`, one a call", "`numpy`, batched", title=title
    ) as row:
        for name in kem.PARAMETER_SETS:
            cells = []
            for device, count, keys, turns in (
                (cpu, BATCH, KEYS, options.turns // 2),
                (cpu, 1, 1, 10 * options.turns),
                (model, 64, 1, options.turns // 10),
            ):
                contenders = {
                    operation: timed(time.thread_time, partial(work, device=device), done)
                    for operation, (work, done) in operations(name, count, keys).items()
                }
                times = [1e6 * each for each in best_of(max(1, turns), contenders).values()]
                cells.append(" / ".join(f"{x:.1f}" if x < 100 else rate(1 / x) for x in times))
            row(name, *cells)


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
            for operation, (work, _) in list(operations(name, count).items())[:2]:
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
    with na.open("emu", overlay="mac-701") as device, table(*headings, title=title) as row:
        for operation, (work, count) in operations("ntruhrss701", 16, 16).items():
            work(device=device)
            run = device.last_run
            clocks = run.cycles / count
            row(operation, run.products // count, f"{clocks:,.0f}", rate(clocks / megahertz / 1e6))


TABLES = {x.__name__: x for x in (against_others, every_set, targets, overlay)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--avx2",
        type=Path,
        metavar="FOLDER",
        help="the authors' code, as SET.so with ntru_keypair, ntru_enc and ntru_dec",
    )
    parser.add_argument("--turns", type=int, default=30, help="for the first table")
    parser.add_argument("--only", nargs="+", choices=TABLES, default=list(TABLES))
    options = parser.parse_args()
    print(machine())
    for chosen in options.only:
        TABLES[chosen](options)
