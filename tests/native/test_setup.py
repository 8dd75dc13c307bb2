"""`setup native`, as for a container image that is run with no compiler, on any processor."""

import os
import shutil
import subprocess
import sys

import pytest

from ntru_accel._cli import main
from ntru_accel._tools import native
from ntru_accel._tools.cache import cache_root

PROGRAM = """
import ntru_accel as na
from ntru_accel import kem, sves
from ntru_accel._tools import native

{before}
key = sves.PrivateKey.generate("EES443EP1")
assert key.decrypt(key.public_key().encrypt(b"secret")) == b"secret"
key = kem.PrivateKey.generate("ntruhps2048509")
ciphertext, secret = key.public_key().encapsulate()
assert key.decapsulate(ciphertext) == secret
print(na.open("cpu")._backend.instructions)
"""
OLDER_PROCESSOR = "native.processor_fact = lambda *keys: 'sse2 vfp'"


@pytest.fixture
def tiny_sources(tmp_path, monkeypatch):
    (tmp_path / "probe.cpp").write_text('extern "C" int ntru_answer() { return 1; }\n')
    monkeypatch.setattr(native, "NATIVE", tmp_path)
    monkeypatch.setenv("NTRU_ACCEL_CACHE", str(tmp_path / "cache"))


def test_an_image_needs_no_compiler_on_any_processor(tmp_path):
    assert main(["setup", "native"]) == 0
    image = tmp_path / "elsewhere"  # As when one stage of an image copies from another.
    for name, flags in native.variants():
        entry = native.built(name, flags)[0].parent
        assert entry.parent == cache_root()
        shutil.copytree(entry, image / entry.name)
    contents = sorted(image.rglob("*"))

    def run(before):
        environment = {**os.environ, "PATH": "", "NTRU_ACCEL_CACHE": str(image)}
        environment.pop("CXX", None)
        command = [sys.executable, "-c", PROGRAM.format(before=before)]
        return subprocess.check_output(command, env=environment, text=True, timeout=120).strip()

    assert run("") == native.best_instructions()[0]
    assert run(OLDER_PROCESSOR) in ("portable", "NEON")
    assert sorted(path for path in image.rglob("*") if path.suffix != ".lock") == contents


@pytest.mark.usefixtures("tiny_sources")
def test_the_second_time_it_runs_no_program(monkeypatch, capsys):
    assert main(["setup", "native", "--this-processor"]) == 0
    assert capsys.readouterr().out.count("compiled") == 1
    assert main(["setup", "native"]) == 0
    assert capsys.readouterr().out.count("up to date") == 1
    monkeypatch.delattr(subprocess, "Popen")
    assert main(["setup", "native"]) == 0
    assert "compiled" not in capsys.readouterr().out


@pytest.mark.usefixtures("tiny_sources")
@pytest.mark.parametrize(
    ("variable", "value", "complaint"),
    [("PATH", "", "apt install g++"), ("NTRU_ACCEL_CACHE", "/dev/null/cache", "cannot keep")],
)
def test_it_fails_if_the_image_would_lack_the_code(variable, value, complaint, monkeypatch, capsys):
    monkeypatch.delenv("CXX", raising=False)
    monkeypatch.setenv(variable, value)
    assert main(["setup", "native"]) == 1
    assert complaint in capsys.readouterr().err
