import shutil

import pytest
from benchmarks.shipped_builds import SEEDS

import ntru_accel as na
from ntru_accel._flows import axi_shell, shipped_builds
from ntru_accel._flows.manifest import Manifest
from ntru_accel._flows.xc7 import flow, toolchain
from ntru_accel._flows.xc7.database import open_database
from ntru_accel._flows.xc7.rebuild import rebuild
from ntru_accel._flows.xc7.timing import analyse
from ntru_accel._hardware.boards import board_named
from ntru_accel._tools.programs import CLANG, CXX
from support import require
from tiny_build import BOARD, open_tools

each_build = pytest.mark.parametrize(("name", "board"), SEEDS)


def shipped(name, board):
    bitstream = shipped_builds.unpacked(
        shipped_builds.find(na.Overlay.load(name), board_named(board))
    )
    return bitstream, Manifest.read(bitstream)


@each_build
def test_it_was_built_from_today_s_verilog(name, board):
    require(CXX, CLANG)
    sources = axi_shell.zynq_sources(na.Overlay.load(name), board_named(board))
    manifest = shipped(name, board)[1]
    assert manifest.verilog_sha256 == flow.verilog_digest(sources), "run `make shipped-builds`"
    assert manifest.seed == SEEDS[name, board]


@each_build
def test_its_bits_meet_the_clock_that_it_claims(name, board):
    bitstream, manifest = shipped(name, board)
    database = open_database(open_tools().database, board_named(board).part)
    timing = analyse(rebuild(bitstream.read_bytes(), name, database))
    assert timing.hold_violations == 0
    assert timing.mhz == pytest.approx(manifest.estimated_mhz, abs=0.1)
    least = 100 if manifest.design().engine == "sparse" else 50
    assert least <= manifest.clock_mhz <= timing.mhz / 1.15
    assert manifest.tools[f"{toolchain.NEXTPNR}-chipdb"]["version"]


def test_only_the_same_design_point_finds_one():
    assert shipped_builds.find(na.Overlay.load("rotor-509"), BOARD) is None
    assert shipped_builds.find(na.Overlay.load("sparse-16"), board_named("kv260")) is None


def test_a_damaged_one_is_refused(tmp_path):
    whole = shipped_builds.find(na.Overlay.load("sparse-16"), BOARD)
    shutil.copy(whole.with_name("sparse-16.json"), tmp_path)
    (tmp_path / whole.name).write_bytes(whole.read_bytes()[:-100])
    with pytest.raises(na.InvalidInput, match="damaged"):
        shipped_builds.unpacked(tmp_path / whole.name)


def test_one_without_its_manifest_is_refused(tmp_path):
    alone = shutil.copy(shipped_builds.find(na.Overlay.load("sparse-16"), BOARD), tmp_path)
    with pytest.raises(na.InvalidInput, match=r"no sparse-16\.json beside it"):
        na.open("bits", bitstream=alone)
