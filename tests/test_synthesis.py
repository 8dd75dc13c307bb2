"""`ntru-accel synth`, and the counting behind it."""

import json

import pytest

import ntru_accel as na
from ntru_accel._cli import main
from ntru_accel._flows import synthesis
from ntru_accel._flows.tools import CLANG, CXX, YOSYS
from ntru_accel._overlay import Overlay
from support import require

# One 36-kbit block RAM, one DSP, one RAM32M, and an adder whose carry takes the longest.
KNOWN_DESIGN = """
module ntru_top (input wire clk, write, input wire [9:0] row, input wire [255:0] x,
                 output reg [35:0] block_word, output wire [5:0] lut_word,
                 output wire [31:0] product, output reg [255:0] sum);
  (* no_rw_check *) reg [35:0] block[0:1023];
  reg [5:0] lut[0:31];
  assign lut_word = lut[row[9:5]];
  assign product = x[15:0] * x[31:16];
  always @(posedge clk) begin
    if (write) block[row] <= x[35:0];
    if (write) lut[row[4:0]] <= x[5:0];
    block_word <= block[x[49:40]];
    sum <= sum + x;
  end
endmodule
"""


def synth(capsys, *arguments):
    require(CXX, CLANG, YOSYS)
    status = main(["synth", *map(str, arguments)])
    return status, *capsys.readouterr()


@pytest.mark.parametrize(("family", "lut_memory"), [("xc7", 4), ("xcup", 8)])
def test_resources_are_counted_as_vivado_counts_them(tmp_path, family, lut_memory):
    require(YOSYS)
    source = tmp_path / "known.v"
    source.write_text(KNOWN_DESIGN)
    report = synthesis.synthesise_files([source], family, "known")
    assert (report.lut_memory, report.ff, report.bram18, report.dsp) == (lut_memory, 256, 2, 1)
    assert report.lut == 256 + lut_memory
    if family == "xc7":
        assert report.logic_delay_ns > 64 * 0.1  # 64 CARRY4 cells
    else:
        assert report.logic_delay_ns is None


def test_sparse_64_fits_its_budget(capsys, tmp_path):
    status, output, _ = synth(capsys, "sparse-64", "--json")
    report = json.loads(output)
    assert status == 0
    # The accumulators alone take a LUT a bit, and the banks cannot be fewer than nine.
    assert 64 * 11 < report["lut"] <= 7000
    assert 9 <= report["bram18"] <= 40
    assert report["dsp"] == 0
    assert report["logic_delay_ns"] < 5
    assert (report["origin"], report["family"], report["format_version"]) == ("yosys", "xc7", 1)
    assert report["tool"].startswith("Yosys 0.")

    status, table, _ = synth(capsys, "sparse-64", "--verilog", tmp_path / "new" / "rtl")
    assert status == 0
    assert f"{report['lut']:,}" in table
    assert report["scope"] in table
    assert "module ntru_top" in (tmp_path / "new" / "rtl" / "ntru_top.v").read_text()


def test_bad_arguments_give_one_line(capsys, tmp_path):
    (tmp_path / "file").touch()
    for arguments, cause in [
        (["sparse-65"], "sparse-65"),
        (["sparse-64", "--family", "ecp5"], "xcup"),
        (["sparse-64", "--verilog", tmp_path / "file"], "exists"),
    ]:
        status, output, error = synth(capsys, *arguments)
        assert (status != 0, output, error.count("\n")) == (True, "", 1)
        assert cause in error


def test_a_family_never_reaches_the_script_unchecked():
    with pytest.raises(na.InvalidInput, match="xc7 or xcup"):
        synthesis.synthesise(Overlay.load("sparse-64"), "xc7; stat")
