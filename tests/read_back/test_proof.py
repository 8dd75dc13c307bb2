"""The proof passes a real build, and refuses a change on either side, naming the place."""

import dataclasses
import itertools
import re

import pytest

from bit_flips import KINDS
from ntru_accel._flows.xc7.netlist import BUFFER, INVERTER, Gate, Refused
from ntru_accel._flows.xc7.proof import prove
from ntru_accel._flows.xc7.rebuild import rebuild_frames


def refusal(build, netlist=None, module=None, placement=None):
    with pytest.raises(Refused) as caught:
        prove(netlist or build.rebuilt, module or build.module, placement or build.placement)
    return str(caught.value)


def with_first(netlist, kind, **changes):
    first, *others = getattr(netlist, kind)
    return dataclasses.replace(netlist, **{kind: [first._replace(**changes), *others]}), first.place


def with_cell(build, place, type=None, parameters=(), **connections):
    name = build.placement.get(place, place)
    cell = dict(build.module["cells"][name])
    cell["type"] = type or cell["type"]
    cell["parameters"] = cell["parameters"] | dict(parameters)
    cell["connections"] = cell["connections"] | connections
    return build.module | {"cells": build.module["cells"] | {name: cell}}


def test_a_real_build_is_proved_and_its_registers_get_their_names(build):
    names = prove(build.rebuilt, build.module, build.placement)
    named = [names[each.q] for each in build.rebuilt.flip_flops if each.q in names]
    assert len(named) > 0.8 * len(build.rebuilt.flip_flops)
    assert any("datapath_stage" in name for name in named)


@pytest.mark.parametrize("kind", KINDS)
def test_flipped_bits_that_change_the_logic_are_refused(build, kind):
    changes = (flip for flip in build.flips(kind, seed=1) if flip.changes_logic)
    for flip in itertools.islice(changes, 4 if kind == "LUT" else 2):
        assert flip.refused_by, flip.feature
        assert re.search(r"_X\d+Y\d+|PS7", flip.message)


def test_a_refusal_names_the_lut_that_is_wrong(build):
    data = {each.d for each in build.rebuilt.flip_flops}
    gate = next(g for g in build.rebuilt.gates if g.output in data and len(g.inputs) == 6)
    frames = build.toggled(*build.feature(gate.place, f"{gate.place[-5]}LUT.INIT[5]"))
    message = refusal(build, rebuild_frames(frames, build.database))
    assert f"The first logic to differ is {gate.place}" in message


def test_buffers_permuted_pins_and_copied_registers_are_allowed(build):
    netlist = dataclasses.replace(build.rebuilt, gates=list(build.rebuilt.gates))
    first, *others = netlist.flip_flops
    q, once, twice, late, chosen = (netlist.new_signal() for _ in range(5))
    netlist.gates += [
        Gate(once, INVERTER, (first.d,), ""),
        Gate(twice, INVERTER, (once,), ""),
        Gate(late, BUFFER, (twice,), ""),
        Gate(chosen, 0b11010001, (once, 1, late), ""),  # With the middle pin high, it is `late`.
    ]
    netlist.flip_flops = [first, *others, first._replace(q=q, d=chosen, place="copy")]
    placement = build.placement | {"copy": build.placement[first.place] + "$copy1"}
    prove(netlist, build.module, placement)
    netlist.flip_flops[-1] = netlist.flip_flops[-1]._replace(d=once)
    assert "at copy" in refusal(build, netlist, placement=placement)


def test_a_wrong_placement_proves_nothing(build):
    a, b = (each.place for each in build.rebuilt.flip_flops[:2])
    swapped = build.placement | {a: build.placement[b], b: build.placement[a]}
    assert "differ" in refusal(build, placement=swapped)
    assert "no such FlipFlop" in refusal(build, placement=build.placement | {a: "nothing"})


def test_a_flip_flop_must_start_as_the_design_says(build):
    first = build.rebuilt.flip_flops[0]
    module = with_cell(build, first.place, parameters={"INIT": str(1 - first.initial)})
    assert re.search(f"{first.place}.* initial value is", refusal(build, module=module))


@pytest.mark.parametrize(
    ("kind", "changes", "message"),
    [
        ("flip_flops", {"enable": 0}, "its enable is not"),
        ("flip_flops", {"reset": 1}, "its reset"),
        ("lut_rams", {"contents": 4}, "its contents is 0x4"),
        ("lut_rams", {"enable": 1}, "its write enable is not"),
        ("lut_rams", {"data": 2}, "its write data is not"),
        ("lut_rams", {"address": (1,) * 5}, "its write address"),
        ("block_rams", {"delayed_write": False}, "its delayed write is False"),
    ],
)
def test_each_setting_is_compared(build, kind, changes, message):
    netlist, place = with_first(build.rebuilt, kind, **changes)
    assert re.search(f"{place}.*{message}", refusal(build, netlist))


@pytest.mark.parametrize("field", ["write_mode", "address", "data", "write_enables", "enable"])
def test_each_part_of_a_block_ram_port_is_compared(build, field):
    ports = list(build.rebuilt.block_rams[0].ports)
    side = next(side for side, port in enumerate(ports) if port.data)
    old = getattr(ports[side], field)
    wrong = {"write_mode": "NO_CHANGE", "enable": 2}.get(field) or (*old[:-1], 2)
    ports[side] = ports[side]._replace(**{field: wrong})
    netlist, place = with_first(build.rebuilt, "block_rams", ports=tuple(ports))
    assert re.search(f"{place}.* port .'s .*{field.replace('_', ' ')}", refusal(build, netlist))


def test_block_ram_contents_are_read_and_compared(build):
    place = build.rebuilt.block_rams[0].place
    frames = build.toggled(*build.feature(place, "INITP_01[3]"))
    netlist = rebuild_frames(frames, build.database)
    assert netlist.block_rams[0].contents == 1 << 16384 + 256 + 3
    prove(netlist, with_cell(build, place, parameters={"INITP_01": "1000"}), build.placement)
    module = with_cell(build, place, parameters={"INITP_01": "0"})
    assert "bit 16643 of its contents is wrong" in refusal(build, netlist, module)


@pytest.mark.parametrize("pin", ["MAXIGP0RVALID", "MAXIGP0ACLK", "IRQF2P3"])
def test_each_input_of_the_processor_is_compared(build, pin):
    netlist = dataclasses.replace(build.rebuilt, ps_inputs=build.rebuilt.ps_inputs | {pin: 1})
    assert f"at PS7: its {pin} is not" in refusal(build, netlist)


@pytest.mark.parametrize(
    ("kind", "change", "message"),
    [
        ("flip_flops", {"type": "FDCE"}, "no model of FDCE"),
        ("flip_flops", {"parameters": {"IS_C_INVERTED": "1"}}, "with IS_C_INVERTED"),
        ("flip_flops", {"C": ["0"]}, "not the rising edge of FCLK0"),
        ("block_rams", {"parameters": {"DOA_REG": "1"}}, "with DOA_REG"),
    ],
)
def test_a_cell_that_has_no_model_is_refused(build, kind, change, message):
    module = with_cell(build, getattr(build.rebuilt, kind)[0].place, **change)
    assert message in refusal(build, module=module)
