"""The notebooks run from where the command puts them, and are committed fit to read."""

import os
import re
import runpy
import shutil

import nbformat
import pytest

import ntru_accel as na
from notebook_runs import NOTEBOOKS, executed, outputs_of
from ntru_accel._cli import main
from ntru_accel._tools.programs import CLANG, VERILATOR
from support import ROOT, require
from tiny_build import open_tools

each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)

# Stands in for a board: it counts no clocks, and its origin says so.
BOARD = """
from ntru_accel._targets import by_name, simulator

class Board(simulator.Emulator):
    def __init__(self):
        super().__init__()
        self.origin, self.counts_cycles = "board", False

by_name.TRANSPORTS["pynq"] = Board
"""


@pytest.fixture
def copies(tmp_path):
    folder = tmp_path / "my notebooks"
    assert main(["notebooks", str(folder)]) == 0
    return folder


# Wall times, and the rows of a table that this machine has just timed.
TIMES = re.compile(r"seconds=[\d.e-]+|[\d,.]+ ms")
TIMED_HERE = re.compile(r"^\|.*\(measured\).*\n?|checksum \w+", re.MULTILINE)


def shown_by(notebook):
    """All that each cell prints or shows, but for pixels and times."""
    shown = []
    for cell in notebook.cells:
        outputs = cell.get("outputs", [])
        texts = ["".join(output.get("text", "") for output in outputs)]
        for output in outputs:
            for form, content in sorted(output.get("data", {}).items()):
                texts.append(form if form == "image/png" else TIMES.sub("", content))
        is_timed = "timed" in cell.metadata.get("tags", [])
        shown += [TIMED_HERE.sub("", text) if is_timed else text for text in texts]
    return shown


@each_notebook
def test_it_runs_and_shows_what_is_saved(path, copies):
    if "bits" in path.stem:
        require(CLANG, VERILATOR)
        open_tools()
    notebook = executed(copies / path.name)
    assert shown_by(notebook) == shown_by(nbformat.read(path, 4)), "run `make notebooks`"
    assert not [output.text for output in outputs_of(notebook) if output.get("name") == "stderr"]


@pytest.mark.parametrize("path", NOTEBOOKS[:6:2], ids=lambda path: path.stem)
def test_those_that_show_a_run_work_where_no_clocks_are_counted(path, copies):
    with (copies / "notebook_tools.py").open("a") as tools:
        tools.write(BOARD)
    assert "board" in str(
        [output.get("data") for output in outputs_of(executed(copies / path.name))]
    )


@each_notebook
def test_it_is_small_public_and_free_of_local_paths(path):
    notebook = nbformat.read(path, 4)
    nbformat.validate(notebook)
    assert path.stat().st_size < 150_000
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    assert not re.search(r"\._[a-z]", "\n".join(cell.source for cell in code))
    for output in outputs_of(notebook):
        output.get("data", {}).pop("image/png", None)
        assert not re.search(r"(?<![\w/])/\w+/", str(output))
    for cell in notebook.cells:
        for link in re.findall(r"\]\((.+?)\)", cell.source):
            assert (path.parent / link).exists()


def test_a_board_without_every_bitstream_gives_way_to_emu(monkeypatch, capsys):
    open_device = runpy.run_path(str(ROOT / "notebooks" / "notebook_tools.py"))["open_device"]
    real_open, board = na.open, na.open("emu")

    def load(overlay):
        raise na.InvalidInput(f"no {overlay}.bit")

    def open_target(target, overlay):
        if target == "xrt":
            raise na.MissingTool("no XRT")
        return board if target == "pynq" else real_open(target, overlay)

    monkeypatch.setattr(board, "load", load)
    monkeypatch.setattr(na, "open", open_target)
    assert open_device("sparse-64") is board
    with open_device("sparse-16", "sparse-64") as device:
        assert (device.target, device.overlay.name) == ("emu", "sparse-16")
    assert capsys.readouterr().out == "Not using target pynq: no sparse-16.bit\n"
    assert "closed" in repr(board)


def test_the_command_keeps_changed_copies_unless_forced(copies, capfd):
    assert main(["notebooks", str(copies)]) == 0
    changed, deleted = (copies / path.name for path in NOTEBOOKS[:2])
    changed.write_text("my work")
    deleted.unlink()

    assert main(["notebooks", str(copies)]) == 1
    assert f"has its own {changed.name}: name another folder" in capfd.readouterr().err
    assert (changed.read_text(), deleted.exists()) == ("my work", False)

    assert main(["notebooks", str(copies), "--force"]) == 0
    assert all((copies / path.name).read_bytes() == path.read_bytes() for path in NOTEBOOKS)


def test_the_command_has_a_default_folder_and_refuses_a_file(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    assert main(["notebooks"]) == 0
    assert {path.name for path in NOTEBOOKS} < set(os.listdir("ntru-accel-notebooks"))
    shutil.copy(NOTEBOOKS[0], "file")
    assert main(["notebooks", "file"]) == 1
    assert "file is not a folder" in capfd.readouterr().err
