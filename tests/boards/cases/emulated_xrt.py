"""A card's driver in front of the fabric. Everything above xrt_back_end.cpp is the real XRT."""

import ctypes
import errno
import os
import struct
import uuid
from ctypes import CFUNCTYPE, POINTER, c_bool, c_int, c_size_t, c_uint, c_uint32, c_uint64, c_void_p
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
import pytest
from fabric import Rig

COMPLETED, ERROR = 4, 5
NO_UNIT = 0xFFFF_FFFF  # A context that only keeps the xclbin loaded.
PLATFORM = b"xilinx_u250_gen3x16_xdma_4_1_202210_1"
ARGUMENTS = {"commands": 0x10, "results": 0x1C, "command_words": 0x28, "result_words": 0x30}
BACK_END = ctypes.CDLL(str(Path(os.environ["XILINX_XRT"], "lib", "libxrt_hwemu.so.2")))


class Hooks(ctypes.Structure):
    _fields_ = (
        ("load", CFUNCTYPE(c_int, c_void_p)),
        ("count_contexts", CFUNCTYPE(None, c_int)),
        ("open_unit", CFUNCTYPE(c_int, c_uint, c_bool)),
        ("allocate", CFUNCTYPE(c_uint64, c_void_p, c_size_t, c_uint)),
        ("free", CFUNCTYPE(None, c_uint64)),
        ("sync", CFUNCTYPE(c_int, c_uint64, c_bool, c_size_t, c_size_t)),
        ("start", CFUNCTYPE(None, c_uint32, POINTER(c_uint32), POINTER(c_uint32))),
    )


class XrtRig(Rig):
    target, board, mode, origin = "xrt", "u250", "hw_emu", "vitis"

    def __init__(self, folder):
        super().__init__(folder)
        self.contexts = 0
        self.another_process_shares = False
        self._exclusive = False
        self.final_state = COMPLETED
        self.sync_error = 0
        self._designs = {}
        self._loaded = None
        self._hooks = Hooks(*(kind(getattr(self, f"_{name}")) for name, kind in Hooks._fields_))
        BACK_END.attach(ctypes.byref(self._hooks))

    def write_files(self, bitstream, design, units):
        identifier = uuid.uuid4().bytes
        self._designs[identifier] = design
        bitstream.write_bytes(xclbin(identifier, units, self.fabric.banks))

    def _load(self, pointer):
        identifier = ctypes.string_at(pointer, 16)
        if identifier == self._loaded:  # The driver skips a second download.
            if not self.fabric.hangs:
                self.fabric.busy.clear()
            return 0
        if self.contexts or self.fabric.regions:
            return errno.EBUSY
        self._loaded = identifier
        self.fabric.program(self._designs[identifier])
        return 0

    def _count_contexts(self, change):
        self.contexts += change
        self._exclusive &= self.contexts > 0

    def _open_unit(self, unit, shared):
        if unit == NO_UNIT:
            return 0
        if self._exclusive or (self.another_process_shares and not shared):
            return errno.EBUSY
        self._exclusive = not shared
        return 0

    def _allocate(self, host, size, bank):
        memory = np.ctypeslib.as_array((ctypes.c_uint8 * size).from_address(host))
        return self.fabric.allocate(memory, bank - 1)

    def _free(self, address):
        self.fabric.free(address)

    def _sync(self, address, to_device, offset, size):
        if not self.sync_error or to_device:
            (self.fabric.flush if to_device else self.fabric.invalidate)(address, offset, size)
            return 0
        return self.sync_error

    def _start(self, unit_mask, registers, header):
        def done():
            header[0] = header[0] & ~0xF | self.final_state

        if unit_mask.bit_count() != 1:
            self.fabric.complaints.append("XRT was left to choose the unit")
        words = [offset // 4 for offset in ARGUMENTS.values()]
        addresses = [registers[word] | registers[word + 1] << 32 for word in words[:2]]
        counts = [registers[word] for word in words[2:]]
        self.fabric.start(unit_mask.bit_length() - 1, addresses, counts, done)


def xclbin(identifier, units, used_banks):
    """As xclbin.h lays it out. Units take the banks from 1 in turn, so the default suits none."""
    bases = [0x180_0000 + 0x1_0000 * unit for unit in range(units)]
    banks = [
        struct.pack("<BB6xQQ16s", 1, 1, 16 << 20, bank << 36, b"bank%d" % bank)
        for bank in range(used_banks + 1)
    ]
    links = [
        struct.pack("<iii", arg, unit, unit % used_banks + 1)
        for unit in range(units)
        for arg in (0, 1)
    ]
    kernels = [
        struct.pack("<IIQ64s", 1, 1 << 8 | 1, base, b"ntru_kernel:ntru_kernel_%d" % (unit + 1))
        for unit, base in enumerate(bases)
    ]
    sections = {
        2: _metadata(bases),
        6: struct.pack("<i4x", len(banks)) + b"".join(banks),
        7: struct.pack("<i", len(links)) + b"".join(links),
        8: struct.pack("<i4x", len(kernels)) + b"".join(kernels),
    }
    start, table, body = 456 + 40 * len(sections), b"", b""
    for kind, data in sections.items():
        table += struct.pack("<I20xQQ", kind, start + len(body), len(data))
        body += data + bytes(-len(data) % 8)
    signature = struct.pack("<8si284xQ", b"xclbin2", -1, 1)
    header = struct.pack(
        "<Q16xHBB20x64s16s16xI4x", start + len(body), 0, 2, 13, PLATFORM, identifier, len(sections)
    )
    return signature + header + table + body


def _metadata(bases):
    project = Element("project", name="ntru")
    device = SubElement(SubElement(project, "platform"), "device", fpgaDevice="virtexuplus:xcu250")
    kernel = SubElement(
        SubElement(device, "core"), "kernel", name="ntru_kernel", hwControlProtocol="ap_ctrl_chain"
    )
    SubElement(kernel, "port", name="M_AXI", mode="master", range="0xFFFFFFFF", dataWidth="512")
    SubElement(kernel, "port", name="S_AXI_CONTROL", mode="slave", range="0x1000", dataWidth="32")
    for index, (name, offset) in enumerate(ARGUMENTS.items()):
        kind = {"addressQualifier": "1", "port": "M_AXI", "size": "0x8", "type": "void*"}
        if name.endswith("_words"):
            kind = {"addressQualifier": "0", "port": "S_AXI_CONTROL", "size": "0x4", "type": "uint"}
        kind |= {"offset": hex(offset), "hostOffset": "0x0", "hostSize": kind["size"]}
        SubElement(kernel, "arg", kind, name=name, id=str(index))
    for unit, base in enumerate(bases):
        instance = SubElement(kernel, "instance", name=f"ntru_kernel_{unit + 1}")
        SubElement(instance, "addrRemap", base=hex(base), port="S_AXI_CONTROL")
    return tostring(project)


@pytest.fixture
def rig(tmp_path):
    rig = XrtRig(tmp_path)
    yield rig
    try:
        rig.finish()
    finally:
        BACK_END.detach()
