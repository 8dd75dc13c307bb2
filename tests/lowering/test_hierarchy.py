"""Sub-graphs, and stages with several memories, in each reading of the source."""

import ctypes
import json
import re
from pathlib import Path

import numpy as np
import pytest

from kernel.test_vitis_top import include_flags
from lowering.harness import KERNELS, Twins, compile_native, random_words, run
from ntru_accel import BuildError
from ntru_accel._flows import emulator, verilog
from ntru_accel._support.paths import HLS
from ntru_accel._tools.programs import CXX

SOURCE = (KERNELS / "hierarchy.hpp").read_text()
ORDER = [3, 14, 1, 5, 9, 2, 6, 15, 8, 7, 0, 13, 12, 4, 11, 10]
WORDS = 400


@pytest.fixture(scope="module")
def twins(tmp_path_factory):
    return Twins(tmp_path_factory.mktemp("hierarchy"), SOURCE)


def mixed(items):
    values, shuffled, byte, old, cube = {}, 0, 0, 0, 0
    for index, item in enumerate(items):
        yield (item + old + (cube >> 8)) % 2**32
        row = index % 32
        cube = 65537 * (byte + 40) ** 3 if byte + 40 < 200 else 0
        if index >= 16:
            old = values[(row & 16 ^ 16) + shuffled] if row % 16 >= 8 else old
            byte = values[row ^ 16] % 256
        shuffled, values[row] = ORDER[item % 16], item


def modelled(commands):
    items = [int(limb) % 2**32 for limb in commands[:, 0]]
    for _ in range(6):
        items = mixed(items)
    return list(items)


@pytest.mark.parametrize("stalls", [0.0, 0.5])
def test_emu_and_rtl_give_the_models_words_in_the_same_clocks(twins, rng, stalls):
    commands = random_words(rng, WORDS)
    outcomes = [run(form, commands, WORDS, stalls=stalls) for form in (twins.native, twins.rtl)]
    for results, clocks, error in outcomes:
        assert (error, clocks) == ("", outcomes[0][1])
        assert results[:, 0].tolist() == modelled(commands)


def test_a_sub_graph_adds_no_clock(twins, rng):
    channels = 2 + 7  # At the host, and between the 8 stages.
    assert run(twins.rtl, random_words(rng, WORDS), WORDS)[1] == WORDS + 1 + 2 * channels


def test_the_vitis_reading_gives_the_models_words(tmp_path, rng):
    (tmp_path / "design.hpp").write_text((KERNELS / "boundary.hpp").read_text() + SOURCE)
    eager = Path(__file__).parents[1] / "kernel" / "eager" / "kernel.cpp"
    flags = [*include_flags(), "-pedantic-errors", "-shared", "-fPIC", "-fvisibility=hidden"]
    CXX.run([*flags, f"-I{tmp_path}", f"-I{HLS}", eager, "-o", tmp_path / "v.so"], deadline=300)
    commands = random_words(rng, WORDS)
    results, _, error = run(ctypes.CDLL(str(tmp_path / "v.so")), commands, WORDS)
    assert (error, results[:, 0].tolist()) == ("", modelled(commands))


def test_each_kind_of_stage_and_sub_graph_is_one_module(twins):
    held = {
        path.stem: re.findall(r"^  ntru_(\w+_(?:stage|graph)) ", path.read_text(), re.MULTILINE)
        for path in twins.sources
    }
    assert held == {
        verilog.TOP: ["unpack_stage", "pack_stage", "mix_four_times_graph", "mix_twice_2_graph"],
        "ntru_mix_four_times_graph": ["mix_twice_graph"] * 2,
        "ntru_mix_twice_graph": ["mixer_stage"] * 2,
        "ntru_mix_twice_2_graph": ["mixer_stage"] * 2,
        **{f"ntru_{name}": [] for name in ("unpack_stage", "mixer_stage", "pack_stage", "fifo")},
    }


def test_the_netlist_has_hierarchical_names(twins):
    stages, channels = (
        {item["name"]: item for item in twins.netlist[kind]} for kind in ("stages", "channels")
    )
    assert stages["outer/right/again"]["instance"] == "outer_graph.right_graph.again_stage"
    assert channels["outer/middle"] == {
        **{"name": "outer/middle", "depth": 4, "width": 33, "instance": "outer_graph.middle_fifo"},
        **{"writer": "outer/left/again", "reader": "outer/right/mixer"},
    }
    assert (channels["commands"]["writer"], channels["deeper/middle"]["depth"]) == (None, 8)


def test_signals_lead_to_their_lines_and_a_comment_changes_no_verilog(twins, tmp_path):
    header = tmp_path / "design.hpp"
    header.write_text("// A remark.\n" + (KERNELS / "boundary.hpp").read_text() + SOURCE)
    netlist = emulator.read_netlist(twins.native, "the test")
    texts = {path.stem: path.read_text() for path in verilog.write_graph(header, netlist, tmp_path)}
    assert texts == {path.stem: path.read_text() for path in twins.sources}

    mixer, sources = texts["ntru_mixer_stage"], netlist["sources"]["ntru_mixer_stage"]

    def line_of(signal):
        file, line = sources[signal][0].split(":")
        assert file == "design.hpp"
        return header.read_text().splitlines()[int(line) - 1].strip()

    assert line_of("cube_q") == "ap_uint<40> cube = 0;"
    assert line_of("rom3_bank0") == "cube = cubes[byte + 40];"
    assert line_of(re.search(r"(_\d+) = row_q \+ ", mixer)[1]) == "row = row + 1;"
    assert all(sources[wire] for wire in re.findall(r"(_\d+) = ", mixer))
    assert not re.search(r'"/|\.\./', json.dumps(netlist))


def broken(folder, old, new):
    assert old in SOURCE
    source = (KERNELS / "boundary.hpp").read_text() + SOURCE.replace(old, new, 1)
    return compile_native(folder, source)


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("  NTRU_DATAFLOW\n", "", "outer/left lacks NTRU_DATAFLOW"),
        ("NTRU_GRAPH(left, mix_twice<4>, ", "mix_twice<4>(", "called without NTRU_GRAPH"),
        ("(again,", "(mixer,", "outer/left/mixer is the name of two members"),
        ("Mixer, in,", "Mixer, (in),", "outer/left/mixer has an argument that is not a channel"),
        ("NTRU_STAGE(again, Mixer, middle, out);", "", "left must either read or write outer/mid"),
        ("cubes[byte + 40]", "cubes[300]", "ROM in parameter 4 of outer/left/mixer was addressed"),
        ("row = row + 1;", "cube = cubes[0];", "ROM in parameter 4 of .* was read twice"),
        ("bytes[1][row ^ 16]", "bytes[1][row ^ 15]", "RAM in parameter 2 of .* was read"),
    ],
)
def test_the_emulator_names_a_broken_rule(tmp_path, old, new, problem):
    error = run(broken(tmp_path, old, new), np.zeros((40, 8), np.uint64), 40)[2]
    assert re.search(problem, error)


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("RomShape<4,", "RomShape<3,", "does not fit its word"),
        ("<Values, Bytes, Order,", "<Values, Order, Bytes,", "lists RAMs before ROMs"),
        ("row = row + 1;", "order[0] = 1;", "const"),
    ],
)
def test_a_misused_rom_does_not_compile(tmp_path, old, new, problem):
    with pytest.raises(BuildError, match=problem):
        broken(tmp_path, old, new)


@pytest.mark.parametrize(
    ("old", "new", "construct"),
    [
        ("row = row + 1;", "cube = cubes[0];", "a second read of a ROM"),
        ("cubes[byte + 40]", "cubes[300]", "out of range: row 300 of 300"),
        ("order[item.value % 16]", "order[0] + 1", "does not go straight to a register"),
        ("order[item.value % 16]", "order[old % 16]", "own row or enable"),
        ("bytes[1][row] = item.value", "bytes[1][row] = get_field<8>(cube, 0)", "own row"),
        ("warm = warm || row == 15;", "done = byte == 0;", "reaches `done`"),
    ],
)
def test_the_lowering_refuses_a_misused_memory(twins, tmp_path, old, new, construct):
    header = tmp_path / "design.hpp"
    header.write_text((KERNELS / "boundary.hpp").read_text() + SOURCE.replace(old, new, 1))
    with pytest.raises(BuildError, match=construct):
        verilog.write_graph(header, emulator.read_netlist(twins.native, "the test"), tmp_path)
