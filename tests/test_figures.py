"""The page of figures is current, and benchmarks feed it."""

import re
import shutil
import subprocess
import sys

import pytest
from benchmarks import tables

from support import ROOT

PAGE = ROOT / "docs/figures.md"


def check(benchmarks):
    command = [sys.executable, benchmarks / "figures.py", "--check", PAGE]
    return subprocess.run(command, capture_output=True, text=True, timeout=600)


def measure(*cells, fails=False):
    with tables.table("Pool", "Ratio", figure="Two workers against one", machine="a toy") as row:
        row(*cells)
        assert not fails


@pytest.fixture
def copy(tmp_path, monkeypatch):
    """Of the benchmarks, as if its pool.py were running."""
    shutil.copytree(ROOT / "benchmarks", tmp_path, dirs_exist_ok=True)
    monkeypatch.setattr(tables, "RESULTS", tmp_path / "results")
    monkeypatch.setattr(sys, "argv", [str(tmp_path / "pool.py"), "--count", "9"])
    monkeypatch.setenv("SAVE_FIGURES", "1")
    return tmp_path


def test_the_page_is_current():
    outcome = check(ROOT / "benchmarks")
    assert outcome.returncode == 0, outcome.stderr


def test_a_saved_table_makes_the_page_stale(copy):
    measure("EES743EP1", "9.99")
    complaint = check(copy).stderr
    assert "+| EES743EP1 |  9.99 |" in complaint
    assert "+Origin: cpu, from `benchmarks/pool.py --count 9`, on a toy." in complaint
    assert "run `make figures`" in complaint


def test_a_table_cannot_lose_all_of_its_shown_rows_unnoticed(copy):
    measure("renamed", "9.99")
    assert "`show` picks no row of [Two workers against one]" in check(copy).stderr


def test_only_a_finished_table_is_saved_and_only_on_request(copy, monkeypatch):
    before = (copy / "results/pool.toml").read_bytes()
    with pytest.raises(AssertionError):
        measure("new", "9.99", fails=True)
    monkeypatch.delenv("SAVE_FIGURES")
    measure("new", "9.99")
    assert (copy / "results/pool.toml").read_bytes() == before


@pytest.mark.parametrize("path", sorted(tables.RESULTS.glob("*.toml")), ids=lambda path: path.stem)
def test_each_stored_table_has_a_benchmark_that_saves_it(path):
    script = (ROOT / "benchmarks" / f"{path.stem}.py").read_text()
    stored = tables.stored(path)
    figures = stored.keys() - {"title", "method"}
    assert [figure for figure in figures if f'"{figure}"' not in script] == []
    assert [figure for figure in figures if "table" not in stored[figure]] == [], "never measured"


def test_the_readme_repeats_only_figures_of_the_page():
    number = r"(?<![\w-])\d[\d,.]*\b"
    rows = re.findall(r"\(docs/figures.md#.*?\| (.*?) \|", (ROOT / "README.md").read_text())
    headlines = {figure for row in rows for figure in re.findall(number, row)}
    assert headlines
    assert headlines - set(re.findall(number, PAGE.read_text())) == set()
