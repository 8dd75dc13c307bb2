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
        "_hardware/calls.py": "def late():\n    from .overlay import Overlay",
        "sves/_key.py": "from ..kem import _key",
        "kem/_key.py": "from .._targets.cuda import CudaBackend",
        "_cli/demo.py": "from ..explore import _sweep",
        "_unplaced.py": "",
    }
    output = plant(faults, "lint-imports").replace("ntru_accel.", "")
    for complaint in (
        "_operations.model -> _cli",
        "_operations.inverse -> ntru_accel",
        "No cycles are allowed in _hardware",
        "sves._key -> kem._key",
        "kem._key -> _targets.cuda",
        "_cli.demo -> explore._sweep",
        "- _unplaced",
    ):
        assert complaint in output


def test_schemes_compare_no_targets_name():
    """No import shows this."""
    sources = [p for s in ("sves", "kem", "textbook") for p in (ROOT / PACKAGE / s).rglob("*.py")]
    assert len(sources) > 5
    assert [p.name for p in sources if re.search(r"\._?target\b(?!})", p.read_text())] == []


def test_a_reach_into_another_packages_private_members(plant):
    outsiders = ["_cli/crypt.py", "kem/_key.py", "_files/outputs.py", "_operations/packed.py"]
    faults = dict.fromkeys([*outsiders, "sves/_key.py"], "def reach(key): return key._suite")
    output = plant(faults, "ruff", "check", "--output-format=concise", "host")
    assert sorted(re.findall(r"ntru_accel/(\S+?):\S+ SLF001", output)) == sorted(outsiders)


@pytest.mark.parametrize(
    "allowance", sorted((ROOT / PACKAGE).rglob(".ruff.toml")), ids=lambda path: path.parent.name
)
def test_a_package_allows_only_the_private_members_that_it_defines(allowance):
    source = "".join(path.read_text() for path in allowance.parent.rglob("*.py"))
    for name in re.findall(r'"(_\w+)"', allowance.read_text()):
        assert re.search(rf"def {name}\(|^    {name}:|self\.{name}\b.* = ", source, re.MULTILINE), (
            name
        )
