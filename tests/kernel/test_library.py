"""The parts in hls/lib, each alone, against Python's integers. Large ones have their own files."""

import re
from pathlib import Path

import numpy as np
import pytest

from lowering.harness import KERNELS, LIMBS, compile_native, run
from ntru_accel._support.paths import HLS

BENCH = Path(__file__).with_name("kernels") / "part.hpp"


def bench(folder, bits_in, bits_out, graph, declarations=""):
    """Returns a function from a setting and operations to `count` values and their `last` flags."""
    library = compile_native(
        folder,
        f"""constexpr int kFrom = {bits_in}, kTo = {bits_out};
{(KERNELS / "boundary.hpp").read_text()}
{BENCH.with_name("sink.hpp").read_text()}
{BENCH.read_text()}
namespace ntru {{
{declarations}
void part(Channel<Setting>& settings, Channel<Item<kFrom>>& in, Channel<Item<kTo>>& out) {{
  NTRU_DATAFLOW
  {graph}
}}
}}""",
    )

    def send(setting, operations, count):
        items = [(x, i == len(each)) for each in operations for i, x in enumerate(each, 1)]
        commands = np.zeros((1 + len(items), LIMBS), np.uint64)
        commands[:, :2] = [(setting, 0), *items]
        results, _, error = run(library, commands, count, stalls=0.3)
        assert error == ""
        return results[:, 0].tolist(), np.flatnonzero(results[:, 1]).tolist()

    return send


@pytest.mark.parametrize(("bits_in", "bits_out"), [(3, 8), (16, 11)])
def test_the_gearbox_cuts_bits_anew_and_pads_or_drops(tmp_path, rng, bits_in, bits_out):
    graph = "using Part = Gearbox<kFrom, kTo, Given>; NTRU_STAGE(part, Part, settings, in, out);"
    send = bench(tmp_path, bits_in, bits_out, graph)
    operations = [rng.integers(1 << bits_in, size=size).tolist() for size in range(1, 40)]
    numbers = [sum(x << bits_in * i for i, x in enumerate(each)) for each in operations]
    for length in (2, 7, 12):
        expected = [x >> bits_out * i & (1 << bits_out) - 1 for x in numbers for i in range(length)]
        lasts = list(range(length - 1, len(expected), length))
        assert send(length, operations, len(expected)) == (expected, lasts)


def test_words_fill_with_zeros_and_each_operation_unpacks_from_a_new_one(tmp_path):
    declarations = """struct Four { ap_uint<32> word = 0; bool end = false; };
    using Packer = WordPacker<8, 4, Four>;
    using Unpacker = WordUnpacker<8, 4, Four, Given>;"""
    graph = """NTRU_CHANNEL(Four, words, 4);
    NTRU_STAGE(packer, Packer, in, words);
    NTRU_STAGE(unpacker, Unpacker, settings, words, out);"""
    send = bench(tmp_path, 8, 8, graph, declarations)
    values = [list(range(1, 14))]
    assert send(8, values, 16) == ([*range(1, 14), 0, 0, 0], [7, 15])
    assert send(5, values, 10) == ([1, 2, 3, 4, 5, 9, 10, 11, 12, 13], [4, 9])


def test_a_fork_takes_the_way_that_its_setting_names_and_a_merge_joins_both(tmp_path):
    declarations = """unsigned add(unsigned value, unsigned setting) { return value + setting; }
    using Copy = Broadcast<Setting, 2>;
    using Split = Fork<Item<8>, Given>;"""
    graph = """NTRU_CHANNEL(Setting, for_fork, 4);
    NTRU_CHANNEL(Setting, for_adder, 4);
    NTRU_CHANNEL(Item<8>, first, 4);
    NTRU_CHANNEL(Item<8>, second, 4);
    NTRU_CHANNEL(Item<8>, added, 4);
    NTRU_STAGE(copy, Copy, settings, for_fork, for_adder);
    NTRU_STAGE(fork, Split, for_fork, in, first, second);
    NTRU_STAGE(adder, Apply<add>, for_adder, second, added);
    NTRU_STAGE(merge, Merge<Item<8>>, first, added, out);"""
    send = bench(tmp_path, 8, 8, graph, declarations)
    assert send(0, [[1, 2, 3]], 3) == ([1, 2, 3], [2])
    assert send(10, [[1, 2, 3]], 3) == ([11, 12, 13], [])


def test_both_reductions_modulo_3_hold_for_every_value_and_offset(tmp_path):
    declarations = """unsigned both(unsigned value, unsigned offset) {
      return Mod3ByTable::finish(Mod3ByTable::shrink(value), offset) +
             4 * Mod3ByFolding::finish(Mod3ByFolding::shrink(value), offset);
    }"""
    send = bench(tmp_path, 16, 4, "NTRU_STAGE(part, Apply<both>, settings, in, out);", declarations)
    values = range(1 << 16)
    for offset in range(3):
        residues, _ = send(offset, [values], len(values))
        np.testing.assert_array_equal(residues, 5 * ((np.array(values) + offset) % 3))


def test_a_selector_picks_each_of_a_count_that_is_no_power_of_two(tmp_path):
    declarations = """unsigned pick(unsigned value, unsigned choice) {
      return select_field<4, 7>(ap_uint<28>(value), choice);
    }"""
    send = bench(tmp_path, 28, 4, "NTRU_STAGE(part, Apply<pick>, settings, in, out);", declarations)
    assert [send(choice, [[0x7654321]], 1)[0][0] for choice in range(7)] == [1, 2, 3, 4, 5, 6, 7]


@pytest.mark.parametrize("spread", [1, 4])
def test_the_rotator_gives_the_window_at_every_place_that_the_cursor_wrote(tmp_path, spread):
    # The sequence is 1, 2, 3 and so on, and fills the rows: a write beyond them would wrap round
    # onto its start. The result has a byte for each lane.
    declarations = f"using Layout = BankLayout<6, 4, 4, {spread}, {8 // spread}>;"
    declarations += """unsigned window_at(unsigned place, unsigned enabled) {
      Layout::Packed ram[Layout::kBanks][Layout::kRows];
      BankCursor<Layout, ap_uint<4>> cursor;
      cursor.open(0);
      for (int w = 0; w < 9; ++w, cursor.advance(8)) {
        for (int bank = 0; bank < Layout::kBanks; ++bank) {
          if (!cursor.places().has(bank)) continue;
          ram[bank][cursor.places().row_in(bank)] = 4 * w * 01010101 + 04030201;
        }
      }
      BankWindow<Layout> window;
      window.enabled = enabled;
      window.row = place / Layout::kRowStride;
      window.shift = place;
      BankRotator<Layout> rotator;
      for (int step = 0; step < Layout::kRotateSteps; ++step) {
        rotator.step(ram, 0, step == 0 ? window : BankWindow<Layout>());
      }
      Layout::Value values[4];
      rotator.read(values);
      unsigned lanes = 0;
      for (int lane = 0; lane < 4; ++lane) lanes |= unsigned(values[lane]) << 8 * lane;
      return lanes;
    }"""
    graph = "NTRU_STAGE(part, Apply<window_at>, settings, in, out);"
    send = bench(tmp_path, 8, 32, graph, declarations)
    windows = [int.from_bytes(bytes(range(at + 1, at + 5)), "little") for at in range(32)]
    assert send(1, [range(32)], 32)[0] == windows
    assert send(0, [range(32)], 32)[0] == [0] * 32


def test_a_layer_includes_nothing_from_those_above_it():
    layers = ["dataflow", "lib", "shell", "engines", "schemes"]
    edges = {
        (path.relative_to(HLS).parts[0], (path.parent / name).resolve().relative_to(HLS).parts[0])
        for path in HLS.rglob("*.?pp")
        for name in re.findall(r'#include "(.*)"', path.read_text())
    }
    assert ("schemes", "lib") in edges
    assert [edge for edge in edges if layers.index(edge[0]) < layers.index(edge[1])] == []
