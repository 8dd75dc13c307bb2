import pytest

import ntru_accel as na
from ntru_accel._flows.xc7 import primitives


def cell(kind, connections=None, **parameters):
    return {"type": kind, "connections": connections or {}, "parameters": parameters}


@pytest.mark.parametrize(
    ("faulty", "cause"),
    [
        (cell("DSP48E1"), "mode pins"),
        (cell("RAMB36E1"), "width"),
        (cell("SRL16E"), "contents"),
        (cell("RAM128X1D"), "not known"),
        (cell("LUT3", {"I0": [2], "I1": [3], "I2": [3]}), "one net on two pins"),
        (cell("RAM32M", INIT_B="0x10"), "contents"),
        (cell("RAM64M", IS_WCLK_INVERTED="1"), "inverted"),
        (cell("RAMB18E1", DOB_REG="01"), "output register"),
        (cell("RAMB18E1", SRVAL_A="010"), "output value"),
    ],
)
def test_what_nextpnr_writes_wrongly_is_refused_by_name(faulty, cause):
    with pytest.raises(na.Unsupported, match=f"{faulty['type']} core.culprit: .*{cause}"):
        primitives.check({"cells": {"sound": cell("FDRE"), "core.culprit": faulty}})


def test_only_a_flip_flop_s_way_into_block_ram_data_is_delayed():
    ram = cell("RAMB18E1", {"DIADI": [2, 3, "0", 2], "ADDRARDADDR": [2]})
    cells = {"flop": cell("FDRE", {"Q": [2]}), "ram": ram}
    delayed = primitives.with_hold_buffers({"cells": cells, "netnames": {"n": {"bits": [2, 3]}}})
    _, changed, buffer = delayed["cells"].values()
    assert changed["connections"] == {"DIADI": [4, 3, "0", 4], "ADDRARDADDR": [2]}
    assert buffer["connections"] == {"I0": [2], "O": [4]}
    assert ram["connections"]["DIADI"][0] == 2  # The proof needs Yosys's netlist as it was.
