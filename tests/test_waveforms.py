"""Option `waveform` of target `rtl`: what the file shows, and what it may replace."""

import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from vcd.reader import TokenKind, tokenize

import ntru_accel as na
from limits import snapshot
from ntru_accel import sves, textbook
from ntru_accel._hardware.engines import products
from ntru_accel._runtime import backend_of
from ntru_accel._tools.cache import cache_root
from ntru_accel._tools.programs import CLANG, VERILATOR
from support import require

OVERLAY = "sparse-16"
NANOSECONDS_A_CLOCK = 10


@pytest.fixture(autouse=True)
def _tools():
    require(CLANG, VERILATOR)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a run.vcd"


@pytest.fixture
def device(path):
    with na.open("rtl", OVERLAY, waveform=path) as device:
        yield device


@pytest.fixture(scope="module")
def key():
    return sves.PrivateKey.generate("ees401ep2")


def multiply(device, count=1):
    product = device.convolve([[1, 2, 3]] * count, na.Sparse([1], []), 8)
    assert product.tolist() == [[3, 1, 2]] * count


def read_with_pyvcd(path):
    """The number of resets, and of clocks outside them."""
    with path.open("rb") as file:
        tokens = list(tokenize(file))
    assert [token.kind for token in tokens].count(TokenKind.ENDDEFINITIONS) == 1
    times = [token.data for token in tokens if token.kind is TokenKind.CHANGE_TIME]
    assert times == list(range(0, times[-1] + 1, NANOSECONDS_A_CLOCK // 2))
    codes = {t.var.reference: t.var.id_code for t in reversed(tokens) if t.kind is TokenKind.VAR}
    assert any("at_last_block" in name for name in codes)
    changes = [token.data for token in tokens if token.kind is TokenKind.CHANGE_SCALAR]
    resets = changes.count((codes["rst"], "1"))
    return resets, changes.count((codes["clk"], "1")) - resets


def clocks_in(path):
    """Those outside resets, of a file too long for pyvcd."""
    text = path.read_bytes()
    reset = re.search(rb"\$var wire +1 (\S+) rst ", text)[1]
    return text.count(b"\n#") // 2 - text.count(b"\n1" + reset + b"\n")


def test_opening_and_loading_write_nothing(device, path):
    assert not snapshot(path.parent)
    multiply(device)
    earlier = path.read_bytes()
    with na.open("rtl", OVERLAY, waveform=path) as second:
        second.load(OVERLAY)
        with pytest.raises(na.InvalidInput):
            second.convolve([1], [1], 7)
    assert path.read_bytes() == earlier


def test_it_shows_every_kernel_call_of_the_latest_call(device, path, monkeypatch):
    monkeypatch.setattr("ntru_accel._hardware.engines.products.CALL_CLOCKS", 1)
    for count in (3, 1):
        multiply(device, count)
        assert read_with_pyvcd(path) == (count, device.last_run.cycles)


def test_it_shows_both_products_of_a_decryption_even_if_that_fails(device, path, key):
    ciphertext = key.public_key().encrypt(b"abc")
    assert key.decrypt(ciphertext, device=device) == b"abc"
    cycles = device.last_run.cycles
    assert (device.last_run.products, clocks_in(path)) == (2, cycles)
    path.unlink()
    with pytest.raises(na.DecryptionFailed):
        key.decrypt(bytes([ciphertext[0] ^ 1]) + ciphertext[1:], device=device)
    assert clocks_in(path) == cycles


def test_it_shows_a_textbook_decryption(device, path, rng):
    key = textbook.PrivateKey.generate("NTRU167", rng=rng)
    key.decrypt(key.public_key().encrypt(np.zeros(key.n, int), rng=rng), device=device)
    assert clocks_in(path) == device.last_run.cycles


def test_a_stream_has_one_waveform_without_the_calls_of_its_reader(device, path, key, monkeypatch):
    monkeypatch.setattr(backend_of(device), "chunk", 1)
    stream = key.public_key().encrypt_stream([b"a", b"b", b"c"], device=device)
    for _ in stream:
        multiply(device)
        assert clocks_in(path) == device.last_run.cycles
    assert device.last_run.products >= 3
    assert clocks_in(path) == device.last_run.cycles


@pytest.mark.parametrize("ending", ["dropped", "closed", "swapped"])
def test_a_stream_that_is_left_early_still_gives_its_waveform(device, path, key, ending):
    stream = key.public_key().encrypt_stream([b"a"], device=device)
    next(stream)
    cycles = device.last_run.cycles
    if ending == "dropped":
        del stream
    elif ending == "closed":
        device.close()
    else:
        device.load(OVERLAY)
    assert clocks_in(path) == cycles


def test_an_interrupted_call_leaves_the_earlier_waveform(device, path, monkeypatch):
    multiply(device)
    earlier = path.read_bytes()
    monkeypatch.setattr(products._Products, "take", Mock(side_effect=KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt):
        multiply(device, 2)
    assert snapshot(path.parent) == {path.name: earlier}


def test_threads_do_not_mix_their_calls(device, path, monkeypatch):
    monkeypatch.setattr("ntru_accel._hardware.engines.products.CALL_CLOCKS", 1)
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(multiply, [device] * 8, [2] * 8))
    assert read_with_pyvcd(path)[0] == 2


def test_it_is_private_and_may_be_under_the_home_folder(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("NTRU_ACCEL_CACHE", str(cache_root()))
        patch.setenv("HOME", str(tmp_path))
        device = na.open("rtl", OVERLAY, waveform="~/run.vcd")
    multiply(device)
    assert (tmp_path / "run.vcd").stat().st_mode & 0o777 == 0o600


def test_it_replaces_an_empty_file(device, path):
    path.touch()
    multiply(device)
    assert clocks_in(path) == device.last_run.cycles


@pytest.mark.parametrize("kind", ["key", "notes", "another design's"])
def test_it_replaces_no_other_file(device, path, key, kind):
    contents = {
        "key": key.to_bytes(),
        "notes": b"Do not lose this.\n",
        "another design's": b"$version Generated by VerilatedVcd $end\n$var wire 1 # led $end\n",
    }[kind]
    stream = key.public_key().encrypt_stream([b"a"], device=device)
    next(stream)
    path.write_bytes(contents)
    for write in (
        lambda: list(stream),
        lambda: multiply(device),
        lambda: na.open("rtl", OVERLAY, waveform=path),
    ):
        with pytest.raises(na.InvalidInput, match=r"a run\.vcd (holds a key|exists)"):
            write()
    assert snapshot(path.parent) == {path.name: contents}


@pytest.mark.parametrize("name", ["", ".", "missing/run.vcd", "a\0b", 3, b"run.vcd"])
def test_a_name_that_cannot_work_is_refused_at_once(name):
    with pytest.raises(na.InvalidInput):
        na.open("rtl", OVERLAY, waveform=name)


FULL_DISK = """
import resource, sys
import ntru_accel as na

with na.open("rtl", sys.argv[1], waveform=sys.argv[2]) as device:
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[3]), resource.RLIM_INFINITY))
    for _ in range(2):
        try:
            device.convolve([1, 2, 3], na.Sparse([1], []), 8)
        except na.Error as error:
            print(error)
"""


@pytest.mark.parametrize("cut", ["in the header", "at the last byte", "device"])
def test_a_full_disk_is_an_error_and_leaves_the_earlier_file(device, path, cut):
    multiply(device)
    earlier = path.read_bytes()
    target = Path("/dev/full") if cut == "device" else path
    limit = 100 if cut == "in the header" else len(earlier) - 1
    command = [sys.executable, "-c", FULL_DISK, OVERLAY, target, str(limit)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    cause = "No space left on device" if cut == "device" else "File too large"
    assert (done.returncode, done.stdout) == (0, f"cannot write {target}: {cause}\n" * 2)
    assert snapshot(path.parent) == {path.name: earlier}
