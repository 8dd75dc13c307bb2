"""After a call, a process holds no secret but in the strings that its caller was given."""

import random
import re
import subprocess
import sys

import numpy as np
import pytest

import ntru_accel as na
from ntru_accel import kem, sves
from ntru_accel._operations.operands import factors_of
from ntru_accel._support.wiping import secret_array

# It reads its inputs from files, and zeroes every string that is its own.
PROGRAM = """
import ctypes, gc, sys, numpy as np, ntru_accel as na
from ntru_accel import kem, sves
from ntru_accel._support import wiping

def forget(strings):
    for string in strings:
        ctypes.memset(string, 0, len(string))

def read(name):
    with open(name, "rb", buffering=0) as file:
        return file.read()

def lines(name, sizes):
    with open(name, "rb", buffering=0) as file:
        return [file.read(size) for size in sizes]

def work(device):
    {work}

if sys.argv[1] == "leaky":
    del wiping._Memory.__del__
with {device} as device:
    work(device)
gc.collect()
print("done", flush=True)
sys.stdin.read()
"""
SIZES = [40] * 1024 + [30, 40, 50] * 100
DECRYPT = f"""
    key = sves.PrivateKey.from_bytes(read("key"))
    forget(key.decrypt_batch(lines("sealed", [key.ciphertext_size] * {len(SIZES)}), device=device))
"""
ENCRYPT = f"""
    public, messages = sves.PrivateKey.from_bytes(read("key")).public_key(), lines("plain", {SIZES})
    public.encrypt_batch(messages, device=device)
    public.encrypt_batch(messages[:100], device=device)
    list(public.encrypt_stream(messages, device=device))
    forget(messages)
"""
ARRAYS_AND_SINGLES = f"""
    key, messages = sves.PrivateKey.from_bytes(read("key")), lines("plain", {SIZES})
    public, stored = key.public_key(), [key.public_key().to_bytes()] * len(messages)
    stored[5] = b""
    sent = sves.encrypt_to(stored, messages, device=device, errors="none", output="array")
    key.decrypt_batch(sent.data, device=device, errors="none", output="array")
    forget([key.decrypt(public.encrypt(x, device=device), device=device) for x in messages[:9]])
    forget(messages)
"""
DECAPSULATE = """
    key = kem.PrivateKey.from_bytes(read("key"))
    forget(key.decapsulate_batch(lines("sealed", [key.ciphertext_size] * 300), device=device))
"""
CPU = 'na.open("cpu", threads=2)'


def memory_after(work, device, folder, mode="wiping"):
    command = [sys.executable, "-c", PROGRAM.format(work=work, device=device), mode]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=folder, **pipes) as child:
        assert child.stdout.readline() == b"done\n"
        with (
            open(f"/proc/{child.pid}/maps") as maps,
            open(f"/proc/{child.pid}/mem", "rb", 0) as mem,
        ):
            regions = []
            for bounds in re.findall(r"^(\w+)-(\w+) rw", maps.read(), re.MULTILINE):
                start, end = (int(bound, 16) for bound in bounds)
                mem.seek(start)
                regions.append(mem.read(end - start))
    return b"".join(regions)


@pytest.fixture
def sves_secrets(tmp_path):
    """Every message holds the first, at some place."""
    source = random.Random(3)
    key = sves.PrivateKey.generate("EES743EP1", dialect="reference", rng=source)
    mark = source.randbytes(12)
    messages = [source.randbytes(size - 12) + mark for size in SIZES]
    (tmp_path / "key").write_bytes(key.to_bytes())
    (tmp_path / "plain").write_bytes(b"".join(messages))
    (tmp_path / "sealed").write_bytes(b"".join(key.public_key().encrypt_batch(messages)))
    return mark, key._secret.factors[2].minus.tobytes()


@pytest.mark.parametrize(
    "work", [DECRYPT, ENCRYPT, ARRAYS_AND_SINGLES], ids=["decrypt", "encrypt", "arrays"]
)
@pytest.mark.parametrize("device", [CPU, f"na.pool([{CPU}])"], ids=["cpu", "pool"])
def test_no_plaintext_or_key_stays(work, device, sves_secrets, tmp_path):
    memory = memory_after(work, device, tmp_path)
    assert list(map(memory.count, sves_secrets)) == [0, 0]


@pytest.mark.parametrize(
    "suite", ["EES743EP1 libntru", "EES743EP1 reference", "EES677EP1 reference"]
)
def test_storing_a_key_leaves_no_copy(suite, tmp_path):
    name, dialect = suite.split()
    key = sves.PrivateKey.generate(name, dialect=dialect, rng=random.Random(5))
    work = f"""forget([sves.PrivateKey.generate(
        {name!r}, dialect={dialect!r}, rng=__import__("random").Random(5)).to_bytes()])"""
    memory = memory_after(work, CPU, tmp_path)
    packed = key.to_bytes()[-16:]
    widened = np.frombuffer(packed, np.uint8).astype(np.uint16)
    copies = packed, widened.tobytes(), factors_of(key._secret)[-1].minus[-8:].tobytes()
    assert list(map(memory.count, copies)) == [0, 0, 0]


def test_the_search_finds_what_is_not_wiped(sves_secrets, tmp_path):
    assert sves_secrets[0] in memory_after(DECRYPT, CPU, tmp_path, "leaky")


def test_no_shared_secret_or_kem_key_stays(tmp_path):
    key = kem.PrivateKey.generate("ntruhrss701", rng=random.Random(4))
    sent = key.public_key().encapsulate_batch(300)
    (tmp_path / "key").write_bytes(key.to_bytes())
    (tmp_path / "sealed").write_bytes(b"".join(sent.ciphertexts))
    parts = [part[100:200].tobytes() for part in (key._secret.f, key._secret.fp, key._secret.hq)]
    memory = memory_after(DECAPSULATE, CPU, tmp_path)
    assert not [secret for secret in parts + sent.secrets[::10] if secret in memory]


def test_no_kem_call_leaves_what_it_made(tmp_path):
    work = """
    keys = [kem.PrivateKey.generate(name) for name in ("ntruhrss701", "ntruhps2048677")]
    keys += kem.PrivateKey.generate_batch("ntruhrss701", 30, device=device)
    publics = [key.public_key() for key in keys]
    ciphertext, secret = publics[0].encapsulate()
    stored = [key.to_bytes() for key in keys]
    sent = kem.encapsulate_to(publics[2:] * 20, device=device, output="array")
    opened = keys[2].decapsulate_batch(sent.ciphertexts[::30], device=device, output="array")
    again = kem.PrivateKey.from_bytes(stored[0]).decapsulate(ciphertext)
    with open("made", "wb", buffering=0) as file:
        for data in stored:
            file.write(memoryview(data)[:32]), file.write(memoryview(data)[-32:])
        for key in keys:
            file.write(key._secret.f[100:228]), file.write(key._secret.hq[100:116])
        file.write(secret), file.write(sent.secrets[:40])
    forget([secret, again, *stored])
    """

    def found(mode):
        memory, made = memory_after(work, CPU, tmp_path, mode), (tmp_path / "made").read_bytes()
        sizes = [32] * 64 + [256, 32] * 32 + [32] * 41
        ends = np.cumsum(sizes).tolist()
        assert ends[-1] == len(made)
        return [
            end for size, end in zip(sizes, ends, strict=True) if made[end - size : end] in memory
        ]

    assert not found("wiping")
    assert found("leaky")


@pytest.mark.parametrize("width", [8, 50_000])
def test_an_array_lasts_as_long_as_any_view_of_it(width):
    array = secret_array((4, width), np.uint16)
    array[...] = 7
    row = array[2].view(np.uint8)[::2]
    del array
    secret_array((4, width), np.uint16).fill(9)  # A large one would reuse memory that was free.
    assert row.tolist() == [7] * width


def test_a_result_of_convolve_is_an_ordinary_array():
    assert na.open("cpu").convolve(np.ones((2, 5), int), [1, 0, 0, 0, 0], 2048).flags.owndata


def test_results_that_find_no_memory_are_refused_and_leave_nothing_to_wipe():
    program = """if True:
    import numpy as np, pytest, ntru_accel as na
    secrets = na.kem.PrivateKey.generate("ntruhps2048509").decapsulate_batch, 699
    messages = na.sves.PrivateKey.generate("EES443EP1").decrypt_batch, 610
    for call, width in (secrets, messages):
        with pytest.raises(na.Error, match="not enough memory"):
            call(np.broadcast_to(np.uint8(0), (1 << 45, width)), output="array")
    """
    subprocess.run([sys.executable, "-c", program], check=True, timeout=600)
