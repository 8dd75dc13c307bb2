"""Building on first use, and doing without."""

import shutil

import pytest

import ntru_accel as na
from ntru_accel import _native, _native_hashes, sves
from ntru_accel._cli import main
from ntru_accel._devices import default_device
from ntru_accel.sves import _native_code


@pytest.fixture(autouse=True)
def nothing_loaded(monkeypatch):
    monkeypatch.setattr(_native, "_loaded", {})


def state_after_a_round_trip(capsys):
    key = sves.PrivateKey.generate("EES443EP1")
    assert key.decrypt(key.public_key().encrypt(b"still works")) == b"still works"
    assert main(["info"]) == 0
    return next(line for line in capsys.readouterr().out.splitlines() if "target cpu" in line)


def test_it_is_the_default(capsys):
    assert "ready" in state_after_a_round_trip(capsys)
    assert default_device().target == "cpu"


@pytest.mark.parametrize(
    ("variable", "value", "reason"),
    [
        ("CXX", "no-such-compiler", "apt install g++"),
        ("CXX", "false", "failed with status 1"),
        ("NTRU_ACCEL_CACHE", "/dev/null/cache", "Set NTRU_ACCEL_CACHE"),
        ("NTRU_ACCEL_NATIVE", "off", "NTRU_ACCEL_NATIVE is off"),
    ],
)
def test_without_native_code(variable, value, reason, capsys, monkeypatch, tmp_path):
    monkeypatch.setenv("NTRU_ACCEL_CACHE", str(tmp_path))
    monkeypatch.setenv(variable, value)
    assert reason in state_after_a_round_trip(capsys)
    assert default_device().target == "numpy"
    with pytest.raises(na.Error, match="native code is unavailable"):
        na.open("cpu")


def test_without_openssl(capsys, monkeypatch):
    monkeypatch.setattr(_native_hashes, "_libraries", list)
    _native_hashes.hash_named.cache_clear()
    _native_code._described.cache_clear()
    assert "no OpenSSL library" in state_after_a_round_trip(capsys)


def test_a_misspelt_switch_is_an_error(monkeypatch):
    monkeypatch.setenv("NTRU_ACCEL_NATIVE", "of")
    with pytest.raises(na.InvalidInput, match="off, portable or unset"):
        default_device()


def test_a_change_to_a_header_is_never_missed(monkeypatch, tmp_path):
    shutil.copy(_native.NATIVE / "binding.hpp", tmp_path)
    monkeypatch.setattr(_native, "NATIVE", tmp_path)
    monkeypatch.setenv("NTRU_ACCEL_CACHE", str(tmp_path / "cache"))
    (tmp_path / "outer.hpp").write_text('#include "binding.hpp"\n#include "inner.hpp"\n')
    (tmp_path / "probe.cpp").write_text(
        '#include "outer.hpp"\nNTRU_EXPORT int ntru_answer() { return kAnswer; }\n'
    )
    for answer in (1, 2):
        (tmp_path / "inner.hpp").write_text(f"constexpr int kAnswer = {answer};\n")
        _native._loaded.clear()
        assert _native.library("probe").call("answer") == answer


@pytest.mark.parametrize(
    ("features", "expected"),
    [
        ("sse2 avx2 bmi1 bmi2 movbe pclmulqdq", "AVX2"),
        ("sse2 avx2 bmi1 movbe pclmulqdq", "portable"),
        ("half vfp neon", "NEON"),
        ("fp asimd", "NEON"),
        ("half vfp", "portable"),
    ],
)
def test_instructions_follow_the_processor(features, expected, monkeypatch):
    monkeypatch.setattr(_native, "_processor_features", lambda: set(features.split()))
    monkeypatch.setattr(_native.platform, "machine", lambda: "any")
    assert _native.best_instructions()[0] == expected
