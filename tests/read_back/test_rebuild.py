"""The netlist comes from the bits alone, and what has no model is refused by name."""

import itertools
import random
import re
from collections import Counter

import pytest

from bit_flips import simulate
from ntru_accel._flows.xc7.database import Bit, Database
from ntru_accel._flows.xc7.features import decode
from ntru_accel._flows.xc7.netlist import INVERTER, Gate, Netlist, Refused
from ntru_accel._flows.xc7.rebuild import rebuild_frames
from ntru_accel._flows.xc7.tables import rewired
from ntru_accel._support.errors import BuildError


def refusal(build, frames):
    with pytest.raises(Refused) as caught:
        rebuild_frames(frames, build.database)
    return str(caught.value)


def features(build, kind, pattern):
    """The tile and name of each feature that is set."""
    return [
        (found.tiles[tile].name, found.names[feature])
        for found in decode(build.frames, build.database)
        if found.kind.startswith(kind)
        for tile, feature in zip(found.tile, found.feature, strict=True)
        if re.search(pattern, found.names[feature])
    ]


def test_it_has_the_registers_and_memories_that_yosys_made(build):
    cells = Counter(cell["type"] for cell in build.module["cells"].values())
    netlist = build.rebuilt
    assert len(netlist.flip_flops) == cells["FDRE"] + cells["FDSE"]
    assert len(netlist.block_rams) == cells["RAMB18E1"] > 0
    assert 0 < len(netlist.lut_rams) <= 8 * cells["RAM32M"] + 4 * cells["RAM64M"]
    luts = {gate.place[:-4] for gate in netlist.gates if gate.place.endswith("LUT")}
    assert 0.9 * len(luts) < netlist.lut_sites < 1.1 * len(luts)
    simulate(netlist)  # It reads each gate's inputs, so they must come first.


def test_a_bit_that_nothing_explains_is_refused(build):
    frames = build.flipped([Bit(build.database.tiles["INT_L_X0Y0"].spans["CLB_IO_CLK"][0], 0, 1)])
    frames[-1, 7] = 1  # A frame of padding.
    assert re.search("no feature .* explains .*INT_L_X0Y0.*, nor 1 more", refusal(build, frames))


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("DSP_R", "DSP48.DSP_0.AREG_0"),
        ("RIOB33", "IOB_Y0.PULLTYPE.NONE"),
        ("CLBLM_L", "SLICEM_X0.ALUT.SRL"),
        ("CLBLM_L", "SLICEM_X0.WA7USED"),
        ("CLBLL_L", "SLICEL_X1.LATCH"),
        ("BRAM_R", "RAMB36.EN_ECC_READ"),
        ("BRAM_R", "RAMB18_Y0.FIFO_MODE"),
        ("BRAM_R", "RAMB18_Y1.DOA_REG"),
    ],
)
def test_what_has_no_model_is_refused_even_if_nothing_reads_it(build, kind, name):
    tile = build.database.tiles_by_kind[kind][0].name
    assert f"no model of {name} in {tile}" in refusal(build, build.toggled(tile, name))


@pytest.mark.parametrize(
    ("kind", "pattern", "message"),
    [
        ("CFG_", "ALWAYS_ON", "the part needs it"),
        ("CLK_BUFG", "ZINV_S0", "does not conduct without BUFGCTRL"),
        ("CLK_HROW", "ZINV_CE", "does not conduct without BUFHCE"),
        ("HCLK_", "ENABLE_BUFFER", "does not conduct without ENABLE_BUFFER"),
        ("HCLK_", "LEAF_CLK", "does not have FCLK0|nothing drives"),
        ("BRAM_", r"ZSRVAL_A\[3", "no model of an SRVAL_A"),
    ],
)
def test_a_missing_feature_is_refused(build, kind, pattern, message):
    frames = build.toggled(*features(build, kind, pattern)[0])
    assert re.search(message, refusal(build, frames))


def test_a_carry_can_leave_through_a_rows_multiplexer(build):
    """nextpnr takes only sums that way."""
    sums = {gate.place for gate in build.rebuilt.gates if gate.place.endswith("/CXOR")}
    used = set(features(build, "CLB", r"COUTMUX\.XOR"))
    place = next(place for place in sorted(sums) if build.feature(place, "COUTMUX.XOR") in used)
    bits = (
        build.database.feature_bits(*build.feature(place, f"COUTMUX.{c}")) for c in ("CY", "XOR")
    )
    frames = build.flipped(set(next(bits)) - set(next(bits)))
    places = {gate.place for gate in rebuild_frames(frames, build.database).gates}
    assert place.replace("XOR", "CY") in places


def test_two_drivers_of_a_long_wire_are_refused(build):
    """Its two ends are in different tiles, and each has a multiplexer."""
    ends = ("INT_L_X0Y0", r"LV_L0\.\w+BEG"), ("INT_L_X0Y18", r"LV_L18\.\w+BEG")
    bits = []
    for tile, pattern in ends:
        name = next(name for name in build.database.segbits("INT_L") if re.match(pattern, name))
        bits += [bit for bit in build.database.feature_bits(tile, name) if bit.value]
    assert "has two drivers" in refusal(build, build.flipped(bits))


def test_a_missing_database_is_named(tmp_path):
    with pytest.raises(BuildError, match=r"cannot read .*tilegrid\.json"):
        Database(tmp_path, "xc7z020clg400-1").feature_bits("INT_L_X0Y0", "")


def test_deep_logic_is_sorted_and_a_loop_is_refused():
    chain = [Gate(i + 1, INVERTER, (i,), f"gate {i}") for i in range(2, 5000)]
    netlist = Netlist(gates=random.Random(1).sample(chain, len(chain)))
    netlist.sort_gates()
    assert netlist.gates == chain
    with pytest.raises(Refused, match=r"gate \d+ is in a combinational loop"):
        Netlist(gates=[*chain, Gate(2, INVERTER, (40,), "gate 0")]).sort_gates()


def test_a_rewired_table_is_the_same_function_of_the_inputs_that_matter():
    dice = random.Random(1)
    for _ in range(300):
        pins = tuple(dice.randrange(14) for _ in range(dice.randrange(7)))
        table = dice.getrandbits(64) & dice.getrandbits(64)
        new, kept = rewired(table, pins)
        for inputs in itertools.product((0, 1), repeat=6):
            row = sum(((0, *inputs)[pin >> 1] ^ pin & 1) << i for i, pin in enumerate(pins))
            new_row = sum(inputs[input] << i for i, input in enumerate(kept))
            assert table >> row & 1 == new >> new_row & 1
        for i in range(len(kept)):
            assert any((new >> row ^ new >> (row ^ 1 << i)) & 1 for row in range(1 << len(kept)))
