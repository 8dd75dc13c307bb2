"""The model behind target `bits` refuses each broken rule. The designs are a few gates each."""

import numpy as np
import pytest

import ntru_accel as na
from ntru_accel._flows.xc7.netlist import INVERTER, FlipFlop, Gate, Netlist
from ntru_accel._targets.bits.chip import Chip
from ntru_accel._targets.bits.program import laid_out

BUFFER = 0x1000_0000
TOGGLE = "toggles every clock"
READ = {"ARVALID": 1, "ARADDR": BUFFER, "ARLEN": 15, "ARSIZE": 3, "ARBURST": 1, "RREADY": 1}
WRITE = {"AWVALID": 1, "AWADDR": BUFFER + 8, "AWSIZE": 3, "AWBURST": 1, "BREADY": 1}
WRITE |= {"WVALID": 1, "WDATA": 0x8877_6655_4433_2211, "WSTRB": 0b0110, "WLAST": 1}


def chip_with(port, pins, stalls=0.0):
    """A pin is a number, TOGGLE, or the name of an output that it repeats a clock later."""
    netlist = Netlist()
    toggle, inverse = netlist.new_signal(), netlist.new_signal()
    netlist.flip_flops.append(FlipFlop(toggle, inverse, 1, 0, 0, 0, "toggle"))
    netlist.gates.append(Gate(inverse, INVERTER, (toggle,), "inverse"))
    for name, value in pins.items():
        for bit in range(64):
            number = "" if bit == 0 and name.endswith(("VALID", "READY", "LAST")) else bit
            if isinstance(value, int):
                signal = value >> bit & 1
            elif value == TOGGLE:
                signal = toggle
            else:
                source = netlist.ps_outputs[f"{port}{value}{number}"] = netlist.new_signal()
                signal = netlist.new_signal()
                netlist.flip_flops.append(FlipFlop(signal, source, 1, 0, 0, 0, name))
            netlist.ps_inputs[f"{port}{name}{number}"] = signal
    chip = Chip(laid_out(netlist), stalls)
    chip.map(BUFFER, np.zeros(8192, np.uint8))
    return chip


@pytest.mark.parametrize("port", range(4))
def test_a_sound_master_writes_the_bytes_that_it_strobes(port):
    chip = chip_with(f"SAXIHP{port}", READ | WRITE, stalls=0.3)
    chip.run(500)
    assert chip.buffers[BUFFER].tobytes().rstrip(b"\0") == bytes(9) + b"\x22\x33"
    assert chip.has_open_bursts


@pytest.mark.parametrize(
    ("fault", "complaint"),
    [
        ({"ARADDR": BUFFER + 0xF88}, "AR's burst at 0x10000f88 crosses 4 KiB"),
        ({"ARADDR": BUFFER + 8192}, "AR went to 0x10002000, which is in no buffer"),
        ({"AWADDR": BUFFER - 8}, "AW went to 0xffffff8, which is in no buffer"),
        ({"ARADDR": BUFFER + 4}, "AR asked for a burst that is not aligned"),
        ({"ARSIZE": 2}, "AR asked for"),
        ({"AWBURST": 2}, "AW asked for"),
        ({"ARVALID": TOGGLE}, "ARVALID fell"),
        ({"WDATA": TOGGLE}, "W changed while it was valid"),
        ({"AWLEN": 1}, "WLAST is not on the last beat"),
        ({"WLAST": 0}, "WLAST is not on the last beat"),
        ({"WID": 1}, "WID is not its burst's"),
    ],
)
def test_a_master_that_breaks_a_rule_is_stopped(fault, complaint):
    chip = chip_with("SAXIHP0", READ | WRITE | fault)
    for _ in range(2):
        with pytest.raises(na.DeviceError, match=f"bits: SAXIHP0{complaint}"):
            chip.run(500)


SLAVE = {"ARREADY": 1, "RVALID": "ARVALID", "RID": "ARID", "RDATA": "ARADDR", "RLAST": 1}
SLAVE |= {"AWREADY": 1, "WREADY": 1, "BVALID": "WVALID", "BID": "AWID"}


def test_a_sound_slave_is_read():
    chip = chip_with("MAXIGP0", SLAVE)
    chip.write(0x4000_0010, 5)
    assert chip.read(0x4001_0040) == 0x4001_0040


@pytest.mark.parametrize(
    ("fault", "complaint"),
    [
        ({"RVALID": 0}, "nothing answers at 0x40000000, which would hang"),
        ({"WREADY": 0, "BVALID": 0}, "nothing answers at 0x40000010"),
        ({"RID": 0}, "RID is not the access's"),
        ({"BID": 0}, "BID is not the access's"),
        ({"RLAST": 0}, "RLAST is low"),
        ({"BRESP": 2}, "BRESP is an error"),
        ({"RVALID": 1}, "RVALID is high with no access"),
        ({"AWREADY": 0}, "BVALID is high with no access"),
    ],
)
def test_a_slave_that_would_hang_the_processor_is_stopped(fault, complaint):
    chip = chip_with("MAXIGP0", SLAVE | fault)
    with pytest.raises(na.DeviceError, match=complaint):
        chip.read(0x4000_0000), chip.write(0x4000_0010, 5)
