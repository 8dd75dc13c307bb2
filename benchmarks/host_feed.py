"""How fast a host can feed an overlay that answers at once, with EES743EP1.

It times this processor, with packing and without. With --arm it instead counts the instructions of
Debian's Python and NumPy for 32-bit ARM under qemu, and estimates a PYNQ-Z2's rates from them.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
from tables import table

import ntru_accel as na
from ntru_accel import sves
from ntru_accel._hardware import calls, engine_of, protocol
from ntru_accel._operations.product import Product
from ntru_accel._runtime import backend_of
from ntru_accel._tools.cache import cache_root
from ntru_accel._workloads import Workload
from ntru_accel._workloads.samples import sample

SET = "EES743EP1"
BATCH, TURNS = 4096, 15
NOISE = 1.05  # Runs differ by this much.
Z2_HERTZ = 650e6
ARM_PACKAGES = ("python3-numpy", "python3-tomli-w", "python3-tqdm", "libstdc++6")


def identity(name):
    with na.open("emu", name) as device:
        call = calls.identify_call(engine_of(device.overlay).slots)
        (reply,) = backend_of(device).transport.exchange([call])
        return reply.results.tolist()


def instant_overlay(name, identity, version=protocol.VERSION):
    """As on a board, the commands are copied to a buffer, and the results from another."""
    identity = np.array(identity, np.uint16)
    identity[0, protocol.SHELL.enums["identity"]["protocol_version"]] = version
    inward, outward = memoryview(bytearray(1 << 24)), np.zeros((1 << 20, 8), np.uint16)

    def exchange(commands, result_words):
        if len(commands) == identity[0].nbytes:
            return identity.tobytes()
        inward[: len(commands)] = commands
        outward[-1, 0] = protocol.MAGIC  # Zeros pass every test, and are the status of success.
        return outward[-result_words:].data

    return na.connect(name, exchange)


def products(device, count, *, small=True):
    product = sample(Product, Workload.named(SET), count).operation
    add = product.add if small else product.add * np.uint16(5)
    return partial(device.convolve, product.h, product.r, product.q, add)


def time_this_processor():
    answer, slower = identity("sparse-64"), False
    devices = [instant_overlay("sparse-64", answer, version) for version in (1, 2)]
    with table("One product", "16-bit fields, µs", "Packed, µs", "Ratio") as row:
        for label, small in (("a message as addend", True), ("any addend", False)):
            works = [products(device, BATCH, small=small) for device in devices]
            best = [math.inf] * len(works)
            for _ in range(TURNS):
                for index, work in enumerate(works):
                    start = time.process_time()
                    work()
                    best[index] = min(best[index], (time.process_time() - start) / BATCH)
            row(label, *(f"{each * 1e6:.2f}" for each in best), f"{best[1] / best[0]:.2f}")
            slower |= best[1] > NOISE * best[0]
    if slower:
        sys.exit("packing costs the host more than copying does")


def arm_cases(identities):
    """Each label, a function that makes a batch of some size, and a size that is typical."""
    key = sves.PrivateKey.generate(SET)
    ciphertext = key.public_key().encrypt(bytes(32))
    whole = instant_overlay("sves-64", identities["sves-64"])

    def encrypt(device, count):
        messages = np.zeros((count, 32), np.uint8)
        return partial(key.public_key().encrypt_batch, messages, device=device, output="array")

    def decrypt(device, count):
        ciphertexts = np.tile(np.frombuffer(ciphertext, np.uint8), (count, 1))
        return partial(key.decrypt_batch, ciphertexts, device=device, output="array")

    for version, label in ((2, "packed"), (1, "16-bit fields")):
        device = instant_overlay("sparse-64", identities["sparse-64"], version)
        yield f"product on an overlay, {label}", partial(products, device), 1024
    yield "whole encryption on an overlay", partial(encrypt, whole), 2048
    yield "whole decryption on an overlay", partial(decrypt, whole), 2048
    yield "encryption on target `cpu`", partial(encrypt, na.open("cpu", threads=1)), 64


def run_on_arm(identities):
    """The plugin prints a count at each getppid."""
    for label, batch_of, count in arm_cases(identities):
        work = batch_of(count)
        work()
        print(json.dumps([label, count]), flush=True)
        os.getppid()
        work()
        os.getppid()


def arm_system():
    """This Debian's packages for armhf, unpacked in the cache. It needs no root."""
    root = cache_root() / "armhf"
    if (root / "proc" / "cpuinfo").exists():
        return root
    apt = root / "apt"
    for name in ("lists/partial", "archives/partial"):
        (apt / name).mkdir(parents=True, exist_ok=True)
    (apt / "status").touch()
    (apt / "apt.conf").write_text("#clear APT::Update;\n")  # Its hooks act on the system.
    settings = {
        **dict.fromkeys(("APT::Architecture", "APT::Architectures"), "armhf"),
        **dict.fromkeys(("Dir::State", "Dir::Cache"), apt),
        "Dir::State::status": apt / "status",
    }
    options = ["-c", apt / "apt.conf", *(f"-o{key}={value}" for key, value in settings.items())]
    fetch = ["install", "--yes", "--download-only", "--no-install-recommends", *ARM_PACKAGES]
    for action in (["update"], fetch):
        subprocess.run(["apt-get", "-qq", *options, *action], check=True, timeout=1800)
    for archive in apt.glob("archives/*.deb"):
        subprocess.run(["dpkg-deb", "--extract", archive, root], check=True, timeout=600)
    (root / "proc").mkdir(exist_ok=True)
    (root / "proc" / "cpuinfo").write_text("Features : neon\n")  # qemu would show the host's.
    return root


def estimate_a_z2():
    root, source = arm_system(), Path(__file__).with_name("count_instructions.c")
    plugin, libraries = root / "counter.so", root / "usr/lib/arm-linux-gnueabihf"
    subprocess.run(["cc", "-O2", "-shared", "-fPIC", source, "-o", plugin], check=True, timeout=600)
    environment = {
        "PYTHONHOME": root / "usr",
        "PYTHONPATH": f"{Path(na.__file__).parents[1]}:{root}/usr/lib/python3/dist-packages",
        "LD_LIBRARY_PATH": f"{libraries}/blas:{libraries}/lapack",
        "CXX": "arm-linux-gnueabihf-g++",
    }
    qemu = ["qemu-arm", "-cpu", "cortex-a9", "-L", root, "-plugin", plugin]
    qemu += [word for key, value in environment.items() for word in ("-E", f"{key}={value}")]
    identities = json.dumps({name: identity(name) for name in ("sparse-64", "sves-64")})
    command = [*qemu, root / "usr/bin/python3", __file__, "--inside", identities]
    lines = map(json.loads, subprocess.check_output(command, timeout=3600).splitlines())
    with table(
        SET, "Instructions (qemu)", "A second on one core (estimate)", figure="A PYNQ-Z2's host"
    ) as row:
        for (label, count), before, after in zip(lines, lines, lines, strict=True):
            each = (after - before) / count
            row(label, f"{each:,.0f}", f"{float(f'{Z2_HERTZ / each:.2g}'):,.0f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--arm", action="store_true")
    parser.add_argument("--inside", type=json.loads, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.inside:
        run_on_arm(arguments.inside)
    else:
        estimate_a_z2() if arguments.arm else time_this_processor()
