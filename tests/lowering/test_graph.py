"""A graph of several stages, with FIFOs and RAMs, under the Verilator bench."""

import re

import numpy as np
import pytest

from lowering.harness import KERNELS, Twins, random_words, run
from ntru_accel import BuildError
from ntru_accel._flows import verilog

WORDS = 1500


@pytest.fixture(scope="module")
def twins(tmp_path_factory):
    return Twins(tmp_path_factory.mktemp("graph"), (KERNELS / "constructs.hpp").read_text())


@pytest.mark.parametrize("stalls", [0.0, 0.1, 0.5, 0.9])
def test_rtl_has_the_native_results_and_clocks(twins, rng, stalls):
    commands = random_words(rng, WORDS)
    expected, native_clocks, native_error = run(twins.native, commands, WORDS, stalls=stalls)
    found, clocks, error = run(twins.rtl, commands, WORDS, stalls=stalls)
    assert (native_error, error) == ("", "")
    assert len(np.unique(expected[:, 2])) > 50, "too little passed through the RAMs"
    np.testing.assert_array_equal(found, expected)
    assert clocks == native_clocks


def test_fifos_are_packed_exactly(twins):
    top = next(path for path in twins.sources if path.stem == verilog.TOP).read_text()
    item = 3 + 8 + 4 * 5 + 70 + 1
    assert f"#(.WIDTH({item}), .DEPTH(128)) deep_fifo" in top
    assert "#(.WIDTH(513), .DEPTH(4)) commands_fifo" in top


def test_the_bench_reports_errors_and_works_afterwards(twins, rng):
    commands = random_words(rng, 20)
    assert "deadline" in run(twins.rtl, commands, 20, limit=5)[2]
    assert "too many" in run(twins.rtl, commands, 19)[2]
    assert run(twins.rtl, commands, 20)[2] == ""


def test_a_waveform_has_the_members_and_ram_noise_that_follows_the_seed(twins, rng, tmp_path):
    traced, commands = twins.build(waveform=True), random_words(rng, 20)

    def trace(seed):
        results, _, error = run(traced, commands, 20, seed=seed, waveform=tmp_path / "run.vcd")
        assert error == ""
        np.testing.assert_array_equal(results, run(twins.rtl, commands, 20)[0])
        return (tmp_path / "run.vcd").read_text()

    def first_ram_word(text):
        code = re.search(r"\$var wire +70 (\S+) bank0\[0\]", text)[1]
        return re.search(rf"^b(\d+) {re.escape(code)}$", text, re.MULTILINE)[1]

    assert re.search(r"\$var wire +13 \S+ pair_1_q ", trace(0))
    assert first_ram_word(trace(0)) == first_ram_word(trace(0)) != first_ram_word(trace(1))


@pytest.mark.parametrize("depth", [2, 12])
def test_a_depth_that_the_fifo_cannot_have_is_refused(tmp_path, depth):
    header = tmp_path / "design.hpp"
    parts = ("boundary.hpp", "constructs.hpp")
    header.write_text("".join((KERNELS / name).read_text() for name in parts))
    ends = {"a": "in", "b": "out"}
    ports = [{"channel": name, "local": name, "direction": end} for name, end in ends.items()]
    netlist = {
        "graphs": [],
        "stages": [{"name": "pause", "type": "Pause", "ports": ports}],
        "channels": [
            {"name": "a", "depth": 4, "writer": None, "reader": "pause"},
            {"name": "b", "depth": depth, "writer": "pause", "reader": None},
        ],
    }
    with pytest.raises(BuildError, match=f"channel b has depth {depth}"):
        verilog.write_graph(header, netlist, tmp_path)
