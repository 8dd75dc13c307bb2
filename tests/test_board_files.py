"""Users' own boards, in files and in Python."""

import dataclasses
import re
from pathlib import Path

import pytest

import ntru_accel as na
from ntru_accel import explore
from ntru_accel._hardware import boards as module
from ntru_accel._hardware.boards import boards
from support import ROOT

ZYBO = """\
like = "pynq-z2"
part = "xc7z010clg400-1"
platform = "digilentinc.com:zybo-z7-10:part0"
capacity = { lut = 17_600, ff = 35_200, bram18 = 120, dsp = 80 }
"""


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "zybo.toml").write_bytes(text.encode(encoding))
        return na.Board.load(tmp_path / "zybo.toml")

    return load


def test_a_file_starts_from_a_shipped_board(load):
    board, z2 = load(ZYBO), na.Board.load("PYNQ-Z2")
    assert (board.name, board.part, board.capacity.lut) == ("zybo", "xc7z010clg400-1", 17_600)
    assert (board.ports, board.clock_mhz) == (z2.ports, z2.clock_mhz)
    fewer = load('like = "pynq-z2"\ncapacity.dsp = 7')
    assert fewer == z2.replace(name="zybo", capacity={"dsp": 7})
    assert fewer.capacity == z2.capacity._replace(dsp=7)


@pytest.mark.parametrize("name", boards())
def test_each_shipped_table_is_a_board_file(load, name):
    tables = re.split(r"(?m)^(?=\[)", Path(module.__file__).with_suffix(".toml").read_text())
    (table,) = [text for text in tables if text.startswith(f"[{name}]")]
    assert load(table) == boards()[name]
    assert load(table.partition("\n")[2]) == dataclasses.replace(boards()[name], name="zybo")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (ZYBO.replace("\n", "\r\n"), "utf-8-sig"),
        (ZYBO, "utf-16"),
        ("[board]\n" + ZYBO, "utf-8"),
        (ZYBO.replace("\n", "\r"), "utf-8"),
        ("# Café's board\n\n" + ZYBO, "cp1252"),
        (ZYBO.upper().replace("DIGILENTINC.COM:ZYBO-Z7-10:PART0", ZYBO.split('"')[5]), "utf-8"),
        ("format = 1\n[zybo]\n" + ZYBO.replace('"pynq-z2"', "' PYNQ-Z2 '"), "utf-8"),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(load, text, encoding):
    assert load(text, encoding) == load(ZYBO)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (ZYBO + "clock = 125", r"unknown key 'clock' \(did you mean clock_mhz\?\)"),
        (ZYBO.replace("capacity", "capasity"), r"did you mean capacity\?"),
        (ZYBO.replace("bram18", "bram"), r"unknown key 'bram' \(did you mean bram18\?\)"),
        (ZYBO.replace("like", "lke"), r"did you mean like\?"),
        (ZYBO.replace("pynq-z2", "pynqz2"), r"like must be one of .*did you mean pynq-z2\?"),
        (ZYBO.replace(", dsp = 80", ""), "dsp is missing from capacity"),
        (ZYBO.rpartition("capacity")[0], "capacity is missing: pynq-z2's is for xc7z020"),
        (ZYBO.partition("\n")[2], "kind, family, clock_mhz, .* are missing"),
        (ZYBO.replace("17_600", '"17,600"'), "lut in capacity must be a bare whole number"),
        (ZYBO + "clock_mhz = nan", "clock_mhz must be a bare number from 1 to 1000"),
        (ZYBO + "units_per_port = 2", "units_per_port must be 1 on a Zynq-7000"),
        (ZYBO + 'family = "xcup"', "part xc7z010clg400-1 is not of family xcup"),
        (ZYBO + 'name = "../elsewhere"', "a name is also a file's"),
        (ZYBO.replace(" = ", " =\N{NO-BREAK SPACE}"), "a no-break space outside quotes"),
        (ZYBO.replace("17_600", "17,600"), "with no comma or unit"),
        (ZYBO.replace("xc7z010clg400-1", "XC7Z010-1CLG400C"), "part must be as Vivado names it"),
        ('like = "kv260"\n[capacity]\nclock_mhz = 99', "clock_mhz has fallen into capacity"),
        (ZYBO + "format = 2", "this release reads format 1"),
        ('like = "u250"\nunits_per_port = 8', "from 1 to 7"),
        ('like = "u250"\nslrs = [{lut=9, ff=9, bram18=9, dsp=9, ports=["DDR[7]"]}]', "not among"),
        ('like = "u250"\nslrs = [{lut=9, port=["DDR[0]"]}]', r"did you mean ports\?"),
        ('[a]\nlike = "u250"\n[b]\nlike = "u250"', "holds 2 boards"),
        # Each of these would go into Tcl or a configuration file.
        (ZYBO.replace("clg400-1", "} [exit] {-1"), "part must be as Vivado names it"),
        (ZYBO.replace("part0", "} [exit] {"), "platform must be Vivado's board part"),
        (ZYBO + 'ports = ["S_AXI_HP0} [exit] {"]', "ports must be a list of different names"),
        ('like = "u250"\nports = ["DDR[0]\\n[vivado]"]', "ports must be"),
        ('like = "u250"\nplatform = "--help"', "platform must be"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(load, text, complaint):
    with pytest.raises(na.InvalidInput, match=f"zybo.toml': .*{complaint}"):
        load(text)


def test_a_board_made_in_python_is_checked_too():
    with pytest.raises(na.InvalidInput, match="part must be"):
        dataclasses.replace(na.Board.load("kv260"), part="[exit]")
    with pytest.raises(na.InvalidInput, match=r"did you mean pynq-z2\?"):
        na.Board.load("pynq_z2")
    with pytest.raises(na.InvalidInput, match="a name or a path, not int"):
        na.Board.load(2)
    assert "<b>" not in na.Board.load("kv260").replace(name="<b>")._repr_html_()


def test_a_sweep_keeps_to_the_boards_own_capacity(load, tmp_path):
    axes = {"engine": "sparse", "taps": 1, "ram": "block", "bus_bits": 128}
    small, large = (explore.sweep(board=board, axes=axes) for board in (load(ZYBO), "pynq-z2"))
    assert small.best == explore.sweep(board=tmp_path / "zybo.toml", axes=axes).best
    assert (small.board, small.best.board) == ("zybo", "zybo")
    assert small.best.bram18 <= 0.8 * 120 < large.best.bram18


def test_the_manuals_board_files_load(load):
    files = re.findall(r"```toml\n(.*?)```", (ROOT / "docs/own-board.md").read_text(), re.S)
    assert [load(text).kind for text in files] == ["zynq", "alveo"]
