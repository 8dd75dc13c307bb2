"""Times whole SVES operations on 32-byte messages.

Whatever is compared takes turns within one run, and the best turn of each counts.
"""

import argparse
import ctypes
import filecmp
import hashlib
import math
import os
import platform
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from ctypes import byref, c_uint16, c_void_p
from functools import partial
from pathlib import Path

import numpy as np
from tables import processor, report

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import ntru_accel as na
from libntru import Libntru, RandContext
from ntru_accel import sves
from ntru_accel._hardware.boards import boards
from ntru_accel._runtime import backend_of
from ntru_accel._targets.driver import Reply

SETS = ["EES401EP1", "EES743EP1", "EES1171EP1"]
OVERLAYS = {"sparse-64": "pynq-z2", "sparse-256x2": "u250"}
CHUNK = 512
BATCH = 4096


def machine():
    return (
        f"{processor()}, {backend_of(na.open('cpu')).instructions}, "
        f"Python {platform.python_version()}, load average {os.getloadavg()[0]:.1f}"
    )


def rate(seconds):
    """Operations a second, to three figures."""
    return f"{float(f'{1 / seconds:.3g}'):,.0f}"


def microseconds(seconds):
    return f"{seconds * 1e6:,.{2 if seconds < 1e-5 else 1 if seconds < 1e-4 else 0}f}"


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


def as_matrix(strings):
    return np.frombuffer(b"".join(strings), np.uint8).reshape(len(strings), -1)


def operations(name, count, output="list"):
    """Encryption and decryption of one batch, as functions of `device=`."""
    key = sves.PrivateKey.generate(name)
    public, messages = key.public_key(), [os.urandom(32) for _ in range(count)]
    ciphertexts = public.encrypt_batch(messages)
    assert key.decrypt_batch(ciphertexts) == messages
    if output == "array":
        messages, ciphertexts = as_matrix(messages), as_matrix(ciphertexts)
    return {
        "encrypt": partial(public.encrypt_batch, messages, output=output),
        "decrypt": partial(key.decrypt_batch, ciphertexts, output=output),
    }


def on_one_core(work, count):
    return timed(time.thread_time, partial(work, device=na.open("cpu", threads=1)), count)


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


def libntru_builds(options):
    builds = {"Debian's libntru": "libntru-0.5.so"}
    if options.libntru_avx2:
        builds["libntru, AVX2"] = str(options.libntru_avx2.absolute())
    return builds


def race(options, name, operation, ours):
    """The best seconds of each of our contenders, and of each libntru that can do the same."""
    theirs = {
        build: libntru_turn(path, name, operation, 10 if operation == "keygen" else 100)
        for build, path in libntru_builds(options).items()
        if hasattr(ctypes.CDLL(path), name) and operation in ("encrypt", "decrypt", "keygen")
    }
    return best_of(options.turns, ours | theirs)


def libntru_columns(options, best=None, ours=None):
    """Each build's time and its ratio to ours, or with no figures their headings."""
    for build in libntru_builds(options):
        if best is None:
            yield from (build, "Ratio")
        elif build in best:
            yield from (microseconds(best[build]), f"{best[build] / best[ours]:.1f}")
        else:
            yield from ("", "")


def batches(options):
    def rows():
        for name in options.sets:
            works = {output: operations(name, BATCH, output) for output in ("list", "array")}
            for operation in ("encrypt", "decrypt"):
                ours = {output: on_one_core(works[output][operation], BATCH) for output in works}
                best = race(options, name, operation, ours)
                figures = (microseconds(best[output]) for output in works)
                yield name, operation, *figures, *libntru_columns(options, best, "array")

    headings = ["Set", "Operation", "Lists", "Arrays", *libntru_columns(options)]
    report(
        f"Microseconds an operation on one core, in batches of {BATCH:,}",
        headings,
        rows(),
        figure="Batches",
    )


def single_calls(options):
    def repeated(call, count=100):
        return timed(time.thread_time, lambda: [call() for _ in range(count)], count)

    def rows():
        for name in options.sets:
            key, message = sves.PrivateKey.generate(name), os.urandom(32)
            public = key.public_key()
            stored = key.to_bytes(), public.to_bytes()
            for operation, call in {
                "encrypt": partial(public.encrypt, message),
                "decrypt": partial(key.decrypt, public.encrypt(message)),
                "keygen": partial(sves.PrivateKey.generate, name),
                "import private": partial(sves.PrivateKey.from_bytes, *stored),
                "import public": partial(sves.PublicKey.from_bytes, stored[1], name),
            }.items():
                turn = repeated(call, 20) if operation == "keygen" else repeated(call)
                best = race(options, name, operation, {"cpu": turn})
                theirs = libntru_columns(options, best, "cpu")
                yield name, operation, microseconds(best["cpu"]), *theirs

    headings = ["Set", "Call", "`cpu`", *libntru_columns(options)]
    report(
        "Microseconds for a single call, with no device named",
        headings,
        rows(),
        figure="Single calls",
    )


def many_keys(options):
    def rows():
        for name in options.sets:
            keys = [sves.PrivateKey.generate(name).public_key() for _ in range(BATCH)]
            stored, messages = [x.to_bytes() for x in keys], [os.urandom(32) for _ in keys]
            for output, convert in (("list", list), ("array", as_matrix)):
                given = convert(messages)
                one = partial(keys[0].encrypt_batch, given, output=output)
                each = partial(sves.encrypt_to, convert(stored), given, name, output=output)
                ours = {"one": on_one_core(one, BATCH), "each": on_one_core(each, BATCH)}
                best = race(options, name, "encrypt", ours)
                figures = (
                    *(microseconds(best[x]) for x in ours),
                    f"{best['each'] / best['one']:.2f}",
                )
                yield name, f"{output}s", *figures, *libntru_columns(options, best, "each")

    headings = ["Set", "Form", "One key", "A key each", "Times as long", *libntru_columns(options)]
    report(
        f"Microseconds an encryption, to {BATCH:,} keys given as bytes",
        headings,
        rows(),
        figure="A key for each message",
    )


def long_batches(options):
    def rows():
        for name in options.sets:
            short, long = (operations(name, count, "array") for count in (BATCH, 10 * BATCH))
            for operation in short:
                contenders = {
                    "short": on_one_core(short[operation], BATCH),
                    "long": on_one_core(long[operation], 10 * BATCH),
                }
                best = best_of(max(2, options.turns // 5), contenders)
                ratio = f"{best['long'] / best['short']:.2f}"
                yield name, operation, *map(microseconds, best.values()), ratio

    headings = ["Set", "Operation", f"{BATCH:,}", f"{10 * BATCH:,}", "Ratio"]
    report("Microseconds an operation on one core, in arrays of two sizes", headings, rows())


def threads(options):
    count = 8 * BATCH
    devices = [na.open("cpu", threads=number) for number in (1, 2)]

    def hashing(number):
        """The control: work of about the same length, in which threads share nothing."""
        data = bytes(1 << 20)
        with ThreadPoolExecutor(number) as workers:
            list(workers.map(lambda _: hashlib.sha512(data), range(64)))

    def rows():
        for name in options.sets:
            for operation, work in operations(name, count, "array").items():
                works = [partial(work, device=x) for x in devices]
                works += [partial(hashing, number) for number in (1, 2)]
                turns = {i: timed(time.perf_counter, x, count) for i, x in enumerate(works)}
                one, two, alone, both = best_of(max(2, options.turns // 3), turns).values()
                yield (
                    name,
                    operation,
                    rate(one),
                    rate(two),
                    f"{one / two:.2f}",
                    f"{alone / both:.2f}",
                )

    headings = ["1 thread", "2 threads", "Ratio", "Ratio of the control"]
    title = f"Operations a second on `cpu`, by wall time, in arrays of {count:,}"
    report(title, ["Set", "Operation", *headings], rows(), figure="Threads")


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
        shares = [" / ".join(f"{x * 1e6:.1f}" for x in part if x) for part in parts]
        return *map(rate, totals), *shares

    def rows():
        for name in options.sets:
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
    report(
        "Rates, and where the time of an encryption / a decryption goes",
        headings,
        rows(),
        figure="Where the time goes",
    )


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


TABLES = {
    x.__name__: x
    for x in (single_calls, batches, many_keys, long_batches, threads, targets, command_line)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--libntru-avx2", type=Path, metavar="LIBRARY", help="a libntru.so to add")
    sets = parser.add_mutually_exclusive_group()
    sets.add_argument("--sets", nargs="+", choices=sves.PARAMETER_SETS, default=SETS, metavar="SET")
    sets.add_argument("--all-sets", action="store_const", dest="sets", const=sves.PARAMETER_SETS)
    parser.add_argument("--turns", type=int, default=30, help="for the shortest measurements")
    parser.add_argument("--only", nargs="+", choices=TABLES, default=list(TABLES))
    options = parser.parse_args()
    print(machine())
    for chosen in options.only:
        TABLES[chosen](options)
