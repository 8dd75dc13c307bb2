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

BOUNDARY = (KERNELS / "boundary.hpp").read_text()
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
    (tmp_path / "design.hpp").write_text(BOUNDARY + SOURCE)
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
    header.write_text("// A remark.\n" + BOUNDARY + SOURCE)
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


AGAIN = "NTRU_STAGE(again, Mixer, middle, out);"
LEFT = "NTRU_GRAPH(left, mix_twice<4>, early, middle);"
CUBE = "cube = cubes[byte + 40];"
# (a statement, what takes its place, the message)
FAULTS = [
    ("NTRU_DATAFLOW", "", "outer/left lacks NTRU_DATAFLOW"),
    (LEFT, "mix_twice<4>(early, middle);", "called without NTRU_GRAPH"),
    (AGAIN, AGAIN.replace("again", "mixer"), "outer/left/mixer is the name of two members"),
    (AGAIN, AGAIN.replace("out", "(out)"), "left/again has an argument that is not a channel"),
    (AGAIN, "", "outer/left must either read or write outer/middle"),
    (CUBE, "cubes[300];", "ROM in parameter 4 of outer/left/mixer was addressed out of range"),
    (CUBE, "cubes[0], cubes[1];", "ROM in parameter 4 of outer/left/mixer was read twice"),
    (CUBE, "byte = bytes[0][0];", "RAM in parameter 2 of outer/left/mixer was read where"),
]


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    """One library, which has the fault that its variable `fault` chooses."""
    source = 'extern "C" { __attribute__((visibility("default"))) int fault; }\n' + SOURCE
    for number, (old, new, _) in enumerate(FAULTS):
        source = source.replace(old, f"if (fault == {number}) {{ {new} }} else {{ {old} }}", 1)
    return compile_native(tmp_path_factory.mktemp("faulty"), BOUNDARY + source)


@pytest.mark.parametrize("number", range(len(FAULTS)))
def test_the_emulator_names_a_broken_rule(faulty, number):
    ctypes.c_int.in_dll(faulty, "fault").value = number
    assert FAULTS[number][2] in run(faulty, np.zeros((4, 8), np.uint64), 4)[2]


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("RomShape<4,", "RomShape<3,", "does not fit its word"),
        ("<Values, Bytes, Order,", "<Values, Order, Bytes,", "lists RAMs before ROMs"),
        ("row = row + 1;", "order[0] = 1;", "discards qualifiers|no viable overloaded"),
    ],
)
def test_a_misused_rom_does_not_compile(tmp_path, old, new, problem):
    with pytest.raises(BuildError, match=problem):
        compile_native(tmp_path, BOUNDARY + SOURCE.replace(old, new))


@pytest.mark.parametrize(
    ("old", "new", "construct"),
    [
        ("row = row + 1;", "cube = cubes[0];", "a second read of a ROM"),
        ("cubes[byte + 40]", "cubes[300]", "out of range: row 300 of 300"),
        ("order[item.value % 16]", "order[0] + 1", "does not go straight to a register"),
        (CUBE, f"item.value = old; {CUBE}", "own row or enable"),
        (CUBE, f"item.value = get_field<8>(cube, 0); {CUBE}", "own row or enable"),
        (CUBE, f"done = cube.range(7, 0).to_uint64() == 0; {CUBE}", "reaches `done`"),
    ],
)
def test_the_lowering_refuses_a_misused_memory(twins, tmp_path, old, new, construct):
    header = tmp_path / "design.hpp"
    header.write_text(BOUNDARY + SOURCE.replace(old, new, 1))
    with pytest.raises(BuildError, match=construct):
        verilog.write_graph(header, emulator.read_netlist(twins.native, "the test"), tmp_path)
