"""A pynq.Device in front of the fabric. Everything above it is PYNQ's own code."""

import asyncio
import dataclasses
import json
import struct
from collections import defaultdict
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement

import numpy as np
import pynq
import pytest
from fabric import Design, Rig
from pynq.buffer import PynqBuffer
from pynq.metadata.runtime_metadata_parser import RuntimeMetadataParser
from pynq.pl_server import global_state
from pynqmetadata.frontends import Metadata

UNIT_SPAN = 0x1_0000
DDR_LOW, DDR_HIGH = (0, 0x7FFF_FFFF), (0x8_0000_0000, 0xF_FFFF_FFFF)
IOPLL_CTRL, PL0_REF_CTRL = 0xFF5E_0020, 0xFF5E_00C0
SHUTDOWN_MANAGER = 0x8004_0000
AXI = "xilinx.com:interface:aximm:1.0"
REGISTERS = {
    **{"commands_1": 0x10, "commands_2": 0x14, "results_1": 0x1C, "results_2": 0x20},
    **{"command_words": 0x28, "result_words": 0x30},
}


class Buffer(PynqBuffer):
    def freebuffer(self):
        if self.__dict__.pop("owns_memory", False):
            self.device.fabric.free(self.bo)


class EmulatedDevice(pynq.Device):
    name, arch = "emulated Zynq", "aarch64"
    present = ()
    _probe_priority_ = 1

    @classmethod
    def _probe_(cls):
        asyncio.get_event_loop()  # As a real board's does.
        return cls.present

    def __init__(self, fabric):
        super().__init__("emulated")
        self.capabilities = {"REGISTER_RW": True}
        self.fabric = fabric
        self.accesses = self.shutdowns = 0
        self._parser = None
        self.clock_registers = dict.fromkeys(range(PL0_REF_CTRL, PL0_REF_CTRL + 16, 4), 0)
        self.boot_with_pll(1500)

    def activate(self):
        EmulatedDevice.present = [self]
        self._forget_probe()
        global_state.initial_global_state_file_boot_check = lambda *tag: None  # It reads /sys.
        pynq.Clocks._real_instance = pynq.ps._ClocksUltrascale()  # It would go by the host's CPU.
        self._forget_probe()

    @staticmethod
    def _forget_probe():
        for name in {"_devices", "_active_device"} & set(vars(pynq.Device)):
            delattr(pynq.Device, name)

    def boot_with_pll(self, mhz):
        """The PLL multiplies a crystal of 100/3 MHz."""
        self._pll_mhz = mhz
        self.clock_registers[IOPLL_CTRL] = mhz * 3 // 100 << 8

    @property
    def clock_mhz(self):
        dividers = self.clock_registers[PL0_REF_CTRL]
        return self._pll_mhz / (dividers >> 8 & 63) / (dividers >> 16 & 63)

    def get_bitfile_metadata(self, bitfile_name, partial=False):
        # Like a board, this trusts its cache while the record of the last load names that file.
        cached = global_state.global_state_file_exists() and self._parser is not None
        if not (cached and global_state.load_global_state().bitfile_name == bitfile_name):
            handoff = str(Path(bitfile_name).with_suffix(".hwh"))
            self._parser = RuntimeMetadataParser(Metadata(input=handoff))
        return self._parser

    def download(self, bitstream, parser=None):
        contents = json.loads(Path(bitstream.bitfile_name).read_text())
        self.shutdown()
        self.fabric.program(Design(**contents["design"]))
        self._base, self._layout = contents["base"], contents["registers"]
        self._registers = defaultdict(lambda: defaultdict(int))
        self.post_download(bitstream, parser, self.name)
        global_state.save_global_state(
            global_state.GlobalState(
                bitfile_name=bitstream.bitfile_name,
                active_name=self.name,
                timestamp=bitstream.timestamp,
            )
        )

    def read_registers(self, address, length):
        if address == SHUTDOWN_MANAGER:
            return struct.pack("<I", 0xF)
        if address in self.clock_registers:
            return struct.pack("<I", self.clock_registers[address])
        unit, offset = self._decode(address)
        assert (offset, length) == (0, 4), "arguments are write-only"
        return struct.pack("<I", 0b001 if unit in self.fabric.busy else 0b100)

    def write_registers(self, address, data):
        if address == SHUTDOWN_MANAGER:
            self.shutdowns += 1
            return
        if address in self.clock_registers:
            (self.clock_registers[address],) = struct.unpack("<I", data)
            return
        unit, offset = self._decode(address)
        (self._registers[unit][offset],) = struct.unpack("<I", data)
        if offset == 0 and self._registers[unit][0] & 1:
            values = {name: self._registers[unit][at] for name, at in self._layout.items()}
            addresses = [
                values[name] if name in values else values[f"{name}_1"] | values[f"{name}_2"] << 32
                for name in ("commands", "results")
            ]
            self.fabric.start(unit, addresses, (values["command_words"], values["result_words"]))

    def allocate(self, shape, dtype, cacheable=False):
        host = np.empty(int(np.prod(shape)) * np.dtype(dtype).itemsize, np.uint8)
        address = self.fabric.allocate(host)
        if not address:
            raise RuntimeError("Allocate failed: 4294967295")
        buffer = Buffer(shape, dtype, buffer=host, device=self, device_address=address, bo=address)
        buffer.owns_memory = True
        return buffer

    def flush(self, bo, offset, pointer, size):
        self.fabric.flush(bo, *self._span(bo, offset, size))

    def invalidate(self, bo, offset, pointer, size):
        self.fabric.invalidate(bo, *self._span(bo, offset, size))

    def _span(self, bo, offset, size):
        """PYNQ 4 always syncs a whole buffer."""
        return (0, len(self.fabric.regions[bo].host)) if pynq.__version__ >= "4" else (offset, size)

    def _decode(self, address):
        self.accesses += 1
        unit, offset = divmod(address - self._base, UNIT_SPAN)
        assert 0 <= unit < 16, "nothing answers at this address, so a real bus hangs"
        return unit, offset


class PynqRig(Rig):
    target, board = "pynq", "zcu104"

    def write_files(
        self, bitstream, design, units, base=0xA000_0000, registers=REGISTERS, mapped=None
    ):
        contents = {"design": dataclasses.asdict(design), "base": base, "registers": registers}
        bitstream.write_text(json.dumps(contents))
        system = handoff(units, base, registers, (DDR_LOW, DDR_HIGH) if mapped is None else mapped)
        ElementTree(system).write(bitstream.with_suffix(".hwh"))


def handoff(units, base, registers, mapped):
    """The least of a .hwh that PYNQ accepts."""
    system = Element("EDKSYSTEM")
    SubElement(system, "SYSTEMINFO", NAME="design", DEVICE="xczu7ev")
    SubElement(system, "EXTERNALPORTS")
    modules = SubElement(system, "MODULES")

    processor = _module(modules, "ps", "ip:zynq_ultra_ps_e:3.4", IS_PL="FALSE")
    parameters = SubElement(processor, "PARAMETERS")
    for clock in range(4):
        enabled = "1" if clock == 0 else "0"
        SubElement(parameters, "PARAMETER", NAME=f"PSU__FPGA_PL{clock}_ENABLE", VALUE=enabled)
        settings = {"DIVISOR0": "6", "DIVISOR1": "1", "SRCSEL": "IOPLL", "ACT_FREQMHZ": "250"}
        for key, value in settings.items():
            name = f"PSU__CRL_APB__PL{clock}_REF_CTRL__{key}"
            SubElement(parameters, "PARAMETER", NAME=name, VALUE=value)
    _buses(processor, M_AXI_HPM0_FPD="MASTER", S_AXI_HP0_FPD="SLAVE")
    control_map = SubElement(processor, "MEMORYMAP")

    for unit in range(units):
        name, first = f"ntru_kernel_{unit + 1}", base + unit * UNIT_SPAN
        span = first, first + UNIT_SPAN - 1
        _range(control_map, "M_AXI_HPM0_FPD", name, "s_axi_control", "Reg", "REGISTER", span)
        kernel = _module(modules, name, "hls:ntru_kernel:1.0")
        blocks = SubElement(kernel, "ADDRESSBLOCKS")
        block = SubElement(
            blocks, "ADDRESSBLOCK", INTERFACE="s_axi_control", NAME="Reg", USAGE="register"
        )
        listing = SubElement(block, "REGISTERS")
        for register, offset in {"CTRL": 0, **registers}.items():
            entry = SubElement(listing, "REGISTER", NAME=register)
            properties = {"DESCRIPTION": register, "ADDRESS_OFFSET": offset, "SIZE": 32}
            for key, value in {**properties, "ACCESS": "read-write", "IS_ENABLED": "true"}.items():
                SubElement(entry, "PROPERTY", NAME=key, VALUE=str(value))
            SubElement(entry, "FIELDS")
        ports = "m_axi_gmem_commands", "m_axi_gmem_results"
        _buses(kernel, s_axi_control="SLAVE", **dict.fromkeys(ports, "MASTER"))
        memory_map = SubElement(kernel, "MEMORYMAP")
        for port in ports:
            for index, span in enumerate(mapped):
                _range(memory_map, port, "ps", "S_AXI_HP0_FPD", f"DDR_{index}", "MEMORY", span)
    return system


def _module(modules, name, kind, **attributes):
    attributes |= {"MODTYPE": kind.split(":")[1], "VLNV": f"xilinx.com:{kind}"}
    return SubElement(modules, "MODULE", INSTANCE=name, FULLNAME=f"/{name}", **attributes)


def _buses(module, **roles):
    buses = SubElement(module, "BUSINTERFACES")
    for name, role in roles.items():
        SubElement(buses, "BUSINTERFACE", NAME=name, TYPE=role, VLNV=AXI)


def _range(memory_map, master, instance, slave, block, kind, span):
    ends = {"BASEVALUE": f"0x{span[0]:08X}", "HIGHVALUE": f"0x{span[1]:08X}"}
    ports = {"MASTERBUSINTERFACE": master, "SLAVEBUSINTERFACE": slave}
    SubElement(
        memory_map, "MEMRANGE", ends | ports, ADDRESSBLOCK=block, INSTANCE=instance, MEMTYPE=kind
    )


@pytest.fixture
def rig(tmp_path, monkeypatch):
    monkeypatch.setenv("BOARD", "ZCU104")
    rig = PynqRig(tmp_path)
    global_state.STATE_DIR = str(tmp_path)  # It is otherwise a folder of the installed package.
    EmulatedDevice(rig.fabric).activate()
    yield rig
    rig.finish()
