"""Prints the tables of docs/host.md: whole SVES operations on 32-byte messages.

Whatever is compared takes turns within one run, and the best turn of each counts.
"""

import argparse
import ctypes
import filecmp
import math
import os
import platform
import re
import statistics
import subprocess
import sys
import tempfile
import time
from ctypes import byref, c_uint16, c_void_p
from functools import partial
from pathlib import Path

from tables import report

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import ntru_accel as na
from libntru import Libntru, RandContext
from ntru_accel import sves
from ntru_accel._hardware.boards import boards
from ntru_accel._runtime import backend_of
from ntru_accel._targets.driver import Reply
from ntru_accel._tools import native

SETS = ["EES401EP1", "EES743EP1", "EES1171EP1"]
OVERLAYS = {"sparse-64": "pynq-z2", "sparse-256x2": "u250"}
CHUNK = 512


def machine():
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"{processor[1] if processor else platform.machine()}, {native.usable_cores()} cores, "
        f"{backend_of(na.open('cpu')).instructions}, Python {platform.python_version()}, "
        f"load average {os.getloadavg()[0]:.1f}"
    )


def rate(seconds):
    """Operations a second, to three figures."""
    return f"{float(f'{1 / seconds:.3g}'):,.0f}"


def timed(clock, work, count):
    """Return a function that does `count` operations and returns the seconds for each."""

    def turn():
        start = clock()
        work()
        return (clock() - start) / count

    return turn


def best_of(turns, contenders):
    best = dict.fromkeys(contenders, math.inf)
    for _ in range(turns):
        for name, turn in contenders.items():
            best[name] = min(best[name], turn())
    return best


def operations(name, count):
    """Encryption and decryption of one batch, as functions of `device=`."""
    key = sves.PrivateKey.generate(name)
    public, messages = key.public_key(), [os.urandom(32) for _ in range(count)]
    ciphertexts = public.encrypt_batch(messages)
    assert key.decrypt_batch(ciphertexts) == messages
    return {
        "encrypt": partial(public.encrypt_batch, messages),
        "decrypt": partial(key.decrypt_batch, ciphertexts),
    }


def libntru_turn(path, name, operation, count):
    """It uses its own default generator, and is not charged for the calls through ctypes."""
    theirs = Libntru(name, path)
    theirs.generate(seed=1)
    library, params, message = theirs.library, byref(theirs.params), os.urandom(32)
    steps = [getattr(library, f"ntru_rand_default_{x}") for x in ("init", "generate", "release")]
    generator = (c_void_p * 3)(*(ctypes.cast(step, c_void_p) for step in steps))
    context, out = RandContext(), ctypes.create_string_buffer(4096)
    ciphertext = theirs.encrypt(message, seed=1)
    function, *arguments = {
        "keygen": ("gen_key_pair", params, theirs.pair, byref(context)),
        "encrypt": ("encrypt", message, 32, theirs.public, params, byref(context), out),
        "decrypt": ("decrypt", ciphertext, theirs.pair, params, out, byref(c_uint16())),
    }[operation]

    def repeated(function):
        return timed(time.thread_time, lambda: [function(*arguments) for _ in range(count)], count)

    work = repeated(getattr(library, f"ntru_{function}"))
    overhead = best_of(5, {"empty": repeated(ctypes.CDLL(None).abs)})["empty"]

    def turn():
        # Its generator stops after 100,000 requests, so each turn has a new one.
        assert theirs.call("rand_init", byref(context), generator) == 0
        assert theirs.call(function, *arguments) == 0
        seconds = work() - overhead
        theirs.call("rand_release", byref(context))
        return seconds

    return turn


def against_libntru(options):
    builds = {"Debian's libntru": "libntru-0.5.so"}
    if options.libntru_avx2:
        builds["libntru, AVX2"] = str(options.libntru_avx2.absolute())
    device = na.open("cpu", threads=1)

    def rows():
        for name in sves.PARAMETER_SETS if options.all_sets else SETS:
            ours = {
                operation: timed(time.thread_time, partial(work, device=device), 4 * CHUNK)
                for operation, work in operations(name, 4 * CHUNK).items()
            }
            generate = partial(sves.PrivateKey.generate, name)
            ours["keygen"] = timed(
                time.thread_time, lambda f=generate: [f() for _ in range(40)], 40
            )
            for operation, turn in ours.items():
                contenders = {"cpu": turn}
                for build, path in builds.items():
                    if hasattr(ctypes.CDLL(path), name):
                        count = 10 if operation == "keygen" else 200
                        contenders[build] = libntru_turn(path, name, operation, count)
                best = best_of(options.turns, contenders)
                cells = [name, operation, rate(best["cpu"])]
                for build in builds:
                    theirs = best.get(build)
                    cells += [rate(theirs), f"{theirs / best['cpu']:.1f}"] if theirs else ["", ""]
                yield cells

    headings = ["Set", "Operation", "`cpu`", *(x for build in builds for x in (build, "Ratio"))]
    report("Operations a second on one core, by thread CPU time", headings, rows())


def threads(options):
    count = 64 * CHUNK
    one, two = (na.open("cpu", threads=number) for number in (1, 2))

    def rows():
        for name in SETS:
            for operation, work in operations(name, count).items():
                turns = [
                    timed(time.perf_counter, partial(work, device=x), count) for x in (one, two)
                ]
                pairs = [[turn() for turn in turns] for _ in range(options.turns)]
                best = list(map(min, zip(*pairs, strict=True)))
                ratios = best[0] / best[1], statistics.median(a / b for a, b in pairs)
                yield name, operation, *map(rate, best), *(f"{ratio:.2f}" for ratio in ratios)

    headings = ["1 thread", "2 threads", "Ratio of the best", "Median ratio of a turn"]
    title = f"Operations a second on `cpu`, by wall time, in batches of {count:,}"
    report(title, ["Set", "Operation", *headings], rows())


def split(device, work, turns, clock=time.thread_time):
    """Seconds an operation outside the back end, inside it, and inside an overlay's transport.

    A batch of one chunk runs on the calling thread, where nothing overlaps.
    """
    spent = {}

    def metered(name, function):
        def call(*arguments):
            start = clock()
            result = function(*arguments)
            spent[name] += clock() - start
            return result

        return call

    backend = backend_of(device)
    backend.execute = metered("run", type(backend).execute.__get__(backend))
    if device.overlay:
        exchange = type(backend.transport).exchange.__get__(backend.transport)
        carry = metered(
            "transport", lambda calls: [Reply(x.results.copy(), x.cycles) for x in exchange(calls)]
        )
        backend.transport.exchange = lambda calls: (reply for reply in carry(list(calls)))

    samples = []
    for _ in range(turns):
        spent.update(run=0, transport=0, all=0)
        metered("all", partial(work, device=device))()
        samples.append((spent["all"] - spent["run"], spent["run"] - spent["transport"]))
    del backend.execute
    return [min(column) / CHUNK for column in zip(*samples, strict=True)]


def targets(options):
    staged = na.open("cpu", threads=1)
    # So that its products can be timed apart.
    backend_of(staged).takes = lambda operation: operation.kind == "product"
    processors = [
        ("`numpy`", na.open("numpy"), na.open("numpy"), 2 * CHUNK),
        ("`cpu`, 1 thread", na.open("cpu", threads=1), staged, 16 * CHUNK),
    ]
    try:
        processors.append(("`cuda`", na.open("cuda"), na.open("cuda"), 512 * CHUNK))
    except na.Error as error:
        print(f"\nNo `cuda` rows: {error}")
    turns = max(2, options.turns // 5)

    def on_processor(device, apart, count, works):
        batch, chunk = works
        turn = timed(time.perf_counter, partial(batch, device=device), count)
        clock = time.perf_counter if device.target == "cuda" else time.thread_time
        host, products = split(apart, chunk, turns, clock)
        return best_of(turns, {"": turn})[""], host, None, products

    def on_overlay(device, megahertz, work):
        host, wire = split(device, work, turns)
        kernel = device.last_run.cycles / CHUNK / (megahertz * 1e6)
        return max(host + wire, kernel), host, wire, kernel

    def cells(measured):
        totals, *parts = zip(*measured, strict=True)
        microseconds = [" / ".join(f"{x * 1e6:.1f}" for x in part if x) for part in parts]
        return *map(rate, totals), *microseconds

    def rows():
        for name in SETS:
            chunk = operations(name, CHUNK).values()
            for label, device, apart, count in processors:
                works = zip(operations(name, count).values(), chunk, strict=True)
                yield name, label, *cells(on_processor(device, apart, count, x) for x in works)
            for overlay, board in OVERLAYS.items():
                megahertz = boards()[board].clock_mhz
                with na.open("emu", overlay) as device:
                    label = f"`{overlay}`, projected at {megahertz:g} MHz"
                    yield name, label, *cells(on_overlay(device, megahertz, x) for x in chunk)

    headings = ["Set", "Target", "Encrypt/s", "Decrypt/s", "Scheme, µs", "Wire, µs", "Products, µs"]
    report("Rates, and where the time of an encryption / a decryption goes", headings, rows())


def command_line(options):
    # The peak that wait4 reports can be the parent's, so each command reads its own.
    script = (
        "import sys; from ntru_accel._cli import main; status = main(sys.argv[1:]); "
        "print(open('/proc/self/status').read(), file=sys.stderr); sys.exit(status)"
    )
    command = [sys.executable, "-c", script]

    def through_both(folder):
        start, pipe = time.perf_counter(), subprocess.PIPE
        launch = partial(subprocess.Popen, cwd=folder, stderr=pipe)
        with (
            launch([*command, "encrypt", "key.pub", "-i", "in"], stdout=pipe) as first,
            launch([*command, "decrypt", "key.key", "-o", "out"], stdin=first.stdout) as second,
        ):
            first.stdout.close()
            reports = [second.communicate(timeout=1800)[1], first.stderr.read()][::-1]
        seconds = time.perf_counter() - start
        assert filecmp.cmp(folder / "in", folder / "out", shallow=False), reports
        return seconds, *(int(re.search(rb"VmHWM:\s*(\d+)", x)[1]) * 1024 / 1e6 for x in reports)

    def rows():
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            subprocess.run([*command, "keygen", "key"], cwd=folder, check=True, capture_output=True)
            for count in (0, 100_000, 300_000, 1_000_000):
                with (folder / "in").open("w") as file:
                    file.writelines(f"{i:032}\n" for i in range(count))
                seconds, *peaks = min(
                    through_both(folder) for _ in range(max(1, options.turns // 15))
                )
                if not count:
                    start_up = seconds
                each = f"{(seconds - start_up) / count * 1e6:.1f}" if count else ""
                yield f"{count:,}", f"{seconds:.2f}", each, *(f"{peak:.0f}" for peak in peaks)

    headings = ["Messages", "Seconds", "µs each, past start-up", "`encrypt`, MB", "`decrypt`, MB"]
    report("`encrypt` piped into `decrypt`, on EES743EP1, and their peak memory", headings, rows())


TABLES = {x.__name__: x for x in (against_libntru, threads, targets, command_line)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--libntru-avx2", type=Path, metavar="LIBRARY", help="a libntru.so to add")
    parser.add_argument("--all-sets", action="store_true", help="compare all 18 with libntru")
    parser.add_argument("--turns", type=int, default=30, help="for the shortest measurements")
    parser.add_argument("--only", nargs="+", choices=TABLES, default=list(TABLES))
    options = parser.parse_args()
    print(machine())
    for chosen in options.only:
        TABLES[chosen](options)
