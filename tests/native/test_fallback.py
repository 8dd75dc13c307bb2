"""Building on first use, and doing without."""

import ctypes
import random
import shlex
import shutil
import subprocess

import numpy as np
import pytest

import ntru_accel as na
from ntru_accel import kem, sves
from ntru_accel._operations.sves import native as sves_native
from ntru_accel._targets.by_name import default_backend
from ntru_accel._tools import hashes, native
from ntru_accel._tools.programs import CXX

SVES = sves.PrivateKey.generate("EES443EP1", dialect="reference")
KEM = kem.PrivateKey.generate("ntruhps2048509")
SVES_BYTES, KEM_BYTES = SVES.to_bytes(), KEM.to_bytes()
SEALED, SENT = SVES.public_key().encrypt(b"secret"), KEM.public_key().encapsulate()

SVES_WORK = [
    lambda device: sves.PrivateKey.generate("EES443EP1", device=device),
    lambda device: SVES.public_key().encrypt(b"secret", device=device),
    lambda device: list(SVES.public_key().encrypt_stream([b"secret"], device=device)),
    lambda device: SVES.decrypt(SEALED, device=device) == b"secret",
    lambda device: sves.PrivateKey.from_bytes(SVES_BYTES).decrypt(SEALED, device=device),
    lambda device: sves.PrivateKey.from_bytes(SVES_BYTES, device=device).to_dialect("libntru"),
]
KEM_WORK = [
    lambda device: kem.PrivateKey.generate("ntruhps2048509", device=device).to_bytes(),
    lambda device: KEM.public_key().encapsulate(device=device),
    lambda device: kem.PrivateKey.from_bytes(KEM_BYTES, device=device).public_key(),
    lambda device: (
        kem.PrivateKey.from_bytes(KEM_BYTES).decapsulate(SENT[0], device=device) == SENT[1]
    ),
]


@pytest.fixture(autouse=True)
def nothing_loaded(monkeypatch):
    monkeypatch.setattr(native, "_loaded", {})


def test_it_is_the_default():
    assert default_backend().target == default_backend(allow_variable_time=True).target == "cpu"


@pytest.mark.parametrize(
    ("variable", "value", "reason"),
    [
        ("CXX", "no-such-compiler", "apt install g"),
        ("CXX", "false", "failed with status 1"),
        ("NTRU_ACCEL_NATIVE", "off", "NTRU_ACCEL_NATIVE is off"),
    ],
)
def test_without_native_code_secrets_need_consent(variable, value, reason, monkeypatch, tmp_path):
    overlay = na.open("emu", "mac-701")
    lenient = na.open("emu", "mac-701", allow_variable_time=True)
    monkeypatch.setenv("NTRU_ACCEL_CACHE", str(tmp_path))
    monkeypatch.setenv(variable, value)
    for work in SVES_WORK + KEM_WORK:
        for device in (None, overlay):
            with pytest.raises(na.Error, match=f"(?s){reason}.*name target numpy"):
                work(device)
        assert work(na.open("numpy"))
        assert work(lenient)
    assert default_backend(allow_variable_time=True).target == "numpy"
    with pytest.raises(na.Error, match="native code is unavailable"):
        na.open("cpu", allow_variable_time=True)


def test_a_key_that_waited_for_consent_is_still_checked(monkeypatch):
    monkeypatch.setenv("NTRU_ACCEL_NATIVE", "off")
    model = na.open("numpy")
    for scheme, data, use in (
        (sves, SVES_BYTES, lambda key: key.decrypt(SEALED, device=model)),
        (kem, KEM_BYTES, lambda key: key.decapsulate(SENT[0], device=model)),
    ):
        assert scheme.PrivateKey.from_bytes(data).to_bytes() == data
        damaged = data[:40] + bytes([data[40] ^ 1]) + data[41:]
        with pytest.raises(na.InvalidInput, match="corrupt"):
            use(scheme.PrivateKey.from_bytes(damaged))


@pytest.fixture
def no_openssl(monkeypatch):
    monkeypatch.setattr(hashes, "_libraries", list)
    monkeypatch.setattr(sves_native, "hash_named", hashes.hash_named.__wrapped__)
    sves_native.description.cache_clear()
    yield
    sves_native.description.cache_clear()


@pytest.mark.parametrize("name", ["EES401EP1", "EES743EP1"], ids=["SHA-1", "SHA-256"])
def test_without_openssl_native_code_gives_the_bytes_of_hashlib(no_openssl, name):
    cpu, model = na.open("cpu"), na.open("numpy")
    key = sves.PrivateKey.generate(name, device=cpu)
    ours, theirs = (
        key.public_key().encrypt(b"secret", rng=random.Random(1).randbytes, device=device)
        for device in (cpu, model)
    )
    assert ours == theirs
    assert key.decrypt(theirs, device=cpu) == b"secret"
    assert sves_native.description.cache_info().currsize
    assert sves_native.hash_named("sha256").compress is None


def test_an_unwritable_cache_is_no_reason_to_do_without(monkeypatch):
    monkeypatch.setenv("NTRU_ACCEL_CACHE", "/dev/null/cache")
    assert default_backend().target == "cpu"


def test_a_misspelt_switch_is_an_error(monkeypatch):
    monkeypatch.setenv("NTRU_ACCEL_NATIVE", "of")
    with pytest.raises(na.InvalidInput, match="off, portable or unset"):
        default_backend()


@pytest.fixture
def probe(monkeypatch, tmp_path):
    """Builds a library whose inner header is the given text."""
    for name in ("binding.hpp", "memory.hpp"):
        shutil.copy(native.NATIVE / name, tmp_path)
    monkeypatch.setattr(native, "NATIVE", tmp_path)
    monkeypatch.setenv("NTRU_ACCEL_CACHE", str(tmp_path / "cache"))
    (tmp_path / "outer.hpp").write_text('#include "binding.hpp"\n#include "inner.hpp"\n')
    (tmp_path / "probe.cpp").write_text(
        '#include "outer.hpp"\nNTRU_EXPORT int ntru_answer() { return kAnswer; }\n'
    )

    def build(inner, *arguments):
        (tmp_path / "inner.hpp").write_text(inner)
        native._loaded.clear()
        return native.library("probe", {"answer": arguments})

    return build


def test_a_change_to_a_header_is_never_missed(probe):
    for answer in (1, 2):
        assert probe(f"constexpr int kAnswer = {answer};").call("answer") == answer


def test_a_library_follows_cxx_and_outlives_the_compiler(probe, monkeypatch):
    compiler = shlex.join(CXX.command())
    for answer in (1, 2):
        monkeypatch.setenv("CXX", f"{compiler} -DANSWER={answer}")
        assert probe("constexpr int kAnswer = ANSWER;").call("answer") == answer
    with monkeypatch.context() as patch:
        patch.delattr(subprocess, "Popen")
        assert probe("constexpr int kAnswer = ANSWER;").call("answer") == 2
    monkeypatch.delenv("CXX")
    monkeypatch.setenv("PATH", "")
    assert probe("constexpr int kAnswer = ANSWER;").call("answer") in (1, 2)
    with pytest.raises(na.MissingTool):
        probe("constexpr int kAnswer = 3;")


def test_a_call_must_fit_its_signature(probe):
    class Pair(ctypes.Structure):
        _fields_ = (("first", ctypes.c_size_t), ("second", ctypes.c_size_t))

    inner = "constexpr int kAnswer = 1; NTRU_EXPORT_SIZE(Pair, ntru::size_t[%d])"
    with pytest.raises(na.BuildError, match="struct Pair"):
        probe(inner % 3, Pair)
    library = probe(inner % 2, Pair)
    assert library.call("answer", Pair()) == 1
    for arguments in ((), (Pair(), 1), (native.Rows(),), (5,)):
        with pytest.raises((TypeError, ctypes.ArgumentError)):
            library.call("answer", *arguments)


def test_an_unfit_array_never_reaches_native_code():
    matrix = np.zeros((4, 12), np.uint16)
    sound = matrix[:, :6]
    assert native.writing(sound, np.uint16, (4, 6)).stride == 12
    for unfit in (sound.astype(np.int64), sound.astype(">u2"), sound[:3], matrix, sound[None]):
        for use in (native.reading, native.writing):
            with pytest.raises(na.InvalidInput, match="expected uint16"):
                use(unfit, np.uint16, (4, 6))
    overlapping = np.lib.stride_tricks.as_strided(matrix, (4, 6), (2, 2))
    for unfit in (matrix[:, ::2], np.broadcast_to(sound[0], (4, 6)), overlapping):
        assert native.reading(unfit, np.uint16, (4, 6)).array.strides[1] == 2
        with pytest.raises(na.InvalidInput, match="an output must be"):
            native.writing(unfit, np.uint16, (4, 6))


@pytest.mark.parametrize(
    ("machine", "pointer_size", "features", "expected"),
    [
        ("x86_64", 8, "sse2 avx2 bmi1 bmi2 movbe pclmulqdq", "AVX2"),
        ("x86_64", 8, "sse2 avx2 bmi1 movbe pclmulqdq", "portable"),
        ("armv7l", 4, "half vfp neon", "NEON -mfpu=neon"),
        ("aarch64", 4, "fp asimd", "NEON -mfpu=neon"),
        ("aarch64", 8, "fp asimd", "NEON"),
        ("arm64", 8, "", "NEON"),
        ("armv7l", 4, "half vfp", "portable"),
        ("riscv64", 8, "", "portable"),
    ],
)
def test_instructions_follow_the_processor(machine, pointer_size, features, expected, monkeypatch):
    monkeypatch.setattr(native, "processor_fact", lambda *keys: features)
    monkeypatch.setattr(native.platform, "machine", lambda: machine)
    monkeypatch.setattr(native, "_POINTER_SIZE", pointer_size)
    name, flags = native.best_instructions()
    assert (name if name == "AVX2" else " ".join([name, *flags])) == expected
