"""The manual's links lead somewhere, and its Python examples run as written and are well typed."""

import os
import re
import subprocess
import sys

import pytest
from benchmarks import tables

from ntru_accel._hardware import engine_of, shipped_overlays
from support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
NEED_HARDWARE = {"boards.md", "gpu.md"}


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def examples(page):
    """One that cannot run alone is fenced as `py`."""
    return "".join(re.findall(r"```python\n(.*?)```", page.read_text(), re.S))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)(\S+?)\)", prose(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert not broken


def faulty_installs(text):
    """The package is on no index, and a plain install of a checkout would hide later edits."""
    extras = tables.stored(ROOT / "pyproject.toml")["project"]["optional-dependencies"]
    known = {requirement for each in extras.values() for requirement in each}
    for command in re.findall(r"pip install [^`\"#&\n]*", text):
        named = re.findall(r"\.\[([\w,]+)\]", command)
        if (
            ("ntru-accel" in command.replace("/ntru-accel", "") and "--no-index" not in command)
            or (named and ("-e" not in command.split() or {*named[0].split(",")} - {*extras}))
            or {*re.findall(r"[\w\[\]-]+[=>]=[\w.]*\w", command)} - known
        ):
            yield command


def test_install_commands():
    sources = [*PAGES, *(ROOT / "host").rglob("*.py"), *(ROOT / "notebooks").glob("*.ipynb")]
    assert [command for path in sources for command in faulty_installs(path.read_text())] == []


@pytest.mark.parametrize("what", ["'ntru-accel[rtl]'", "'.[rtl]'", "-e '.[gpu]'", "ziglang==0.1"])
def test_a_faulty_install_command_is_noticed(what):
    assert list(faulty_installs(f"pip install {what}"))


def test_the_readme_lists_every_page():
    paths = (page.relative_to(ROOT) for page in PAGES[1:])
    assert [path for path in paths if f"({path})" not in prose(PAGES[0])] == []


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if examples(page) and page.name not in NEED_HARDWARE],
    ids=lambda page: page.name,
)
def test_examples(page, tmp_path):
    command = [sys.executable, "-c", examples(page)]
    outcome = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert (outcome.returncode, outcome.stderr) == (0, "")


def test_examples_pass_a_strict_type_check(tmp_path):
    """And so does reading any key of an overlay, which the manual promises in words."""
    keys = {key for overlay in shipped_overlays().values() for key in engine_of(overlay).settings()}
    reads = "".join(f'print(na.Overlay.load("any").{key})\n' for key in sorted(keys))
    (tmp_path / "overlay_keys.py").write_text(f"import ntru_accel as na\n{reads}")
    for page in PAGES:
        (tmp_path / f"page_{page.stem.replace('-', '_')}.py").write_text(examples(page))
    # Only a machine with a GPU has CuPy.
    (tmp_path / "mypy.ini").write_text("[mypy]\n[mypy-cupy.*]\nignore_missing_imports = True\n")
    outcome = subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", "."],
        cwd=tmp_path,
        env={**os.environ, "MYPYPATH": str(ROOT / "host")},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert outcome.returncode == 0, outcome.stdout + outcome.stderr
