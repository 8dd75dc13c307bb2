"""The rules that keep the layers apart catch a fault that is planted in a copy of the source."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import ROOT

PACKAGE = Path("host", "ntru_accel")


@pytest.fixture
def plant(tmp_path):
    shutil.copytree(ROOT / PACKAGE, tmp_path / PACKAGE, ignore=shutil.ignore_patterns("*.pyc"))
    for name in (".importlinter", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)

    def complaints(faults, tool, *arguments):
        for name, line in faults.items():
            with open(tmp_path / PACKAGE / name, "a") as file:
                print(line, file=file)
        outcome = subprocess.run(
            [Path(sys.executable).with_name(tool), *arguments, "--no-cache"],
            cwd=tmp_path,
            env={**os.environ, "PYTHONPATH": str(tmp_path / "host")},
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert outcome.returncode == 1, outcome.stderr
        return " ".join(outcome.stdout.split())

    return complaints


def test_imports_that_point_the_wrong_way(plant):
    faults = {
        "_operations/model.py": "import ntru_accel._cli",
        "_operations/inverse.py": "from .. import Sparse",
        "_boards.py": "def late():\n    from ._wire import calls",
        "sves/_small.py": "from ..kem import _keys",
        "kem/_steps.py": "from .._devices.cuda import CudaBackend",
        "_unplaced.py": "",
    }
    output = plant(faults, "lint-imports").replace("ntru_accel.", "")
    for edge in (
        "_ring.model -> _cli",
        "_ring.inverse -> ntru_accel",
        "_boards -> _wire.calls",
        "sves._small -> kem._keys",
        "kem._steps -> _devices.cuda",
        "- _unplaced",
    ):
        assert edge in output


def test_schemes_compare_no_targets_name():
    """No import shows this."""
    sources = [p for s in ("sves", "kem", "textbook") for p in (ROOT / PACKAGE / s).rglob("*.py")]
    assert len(sources) > 10
    assert [p.name for p in sources if re.search(r"\._?target\b(?!})", p.read_text())] == []


def test_a_new_reach_into_private_members(plant):
    """Each package's .ruff.toml lists what it may use. SVES may read a key's `_suite`."""
    outsiders = ["_cli/crypt.py", "kem/_steps.py", "_files/outputs.py", "_packed.py"]
    faults = dict.fromkeys([*outsiders, "sves/_small.py"], "def reach(key): return key._suite")
    output = plant(faults, "ruff", "check", "--output-format=concise", "host")
    assert sorted(re.findall(r"ntru_accel/(\S+?):\S+ SLF001", output)) == sorted(outsiders)
