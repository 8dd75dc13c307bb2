"""A PYNQ-Z2 below PYNQ's own EmbeddedDevice. Its FPGA runs the bits that PYNQ hands to Linux.

Only what a board's kernel provides is replaced: /dev/mem, the FPGA manager's files, and XRT.
"""

import ctypes
from pathlib import Path
from unittest import mock

import numpy as np
import pynq
import pytest
from pynq.pl_server import embedded_device, global_state, xrt_device

import ntru_accel as na
from ntru_accel._hardware.boards import board_named
from ntru_accel._targets.bits.chip import Chip
from ntru_accel._targets.bits.program import program_of

SLCR, IO_PLL_CTRL, FPGA0_CLK_CTRL = 0xF800_0000, 0x108 // 4, 0x170 // 4
AFI = [0xF800_8000, 0xF800_9000, 0xF800_A000, 0xF800_B000]
CMA = 0x1680_0000
PATIENCE = 600  # Seconds for a call, which is simulated.


class Gp0:
    def __init__(self, board, base):
        self.board, self.base = board, base

    def __getitem__(self, index):
        self.board.before_access()
        self.board.chip.run(100)
        return self.board.chip.read(self.base + 4 * index)

    def __setitem__(self, index, word):
        self.board.before_access()
        self.board.log.append(4 * index)
        self.board.chip.write(self.base + 4 * index, self.board.on_write(4 * index, int(word)))


class Z2(embedded_device.EmbeddedDevice):
    name = "Pynq-Z2"

    def __init__(self, folder):
        super().__init__()
        self.arch, self.folder = "armv7l", folder
        self.BS_FPGA_MAN, self.BS_FPGA_MAN_FLAGS = str(folder / "firmware"), str(folder / "flags")
        self.registers = {base: np.zeros(128, np.uint32) for base in (SLCR, *AFI)}
        self.registers[SLCR][IO_PLL_CTRL] = 20 << 12  # Times a crystal of 50 MHz.
        self.registers[SLCR][FPGA0_CLK_CTRL] = 2 << 20 | 5 << 8  # It boots at 100 MHz.
        self.chip, self.buffers, self.next_address = None, {}, CMA
        self.log = []  # The offsets that were written, and "download".
        self.clock_at_download = self.fastest_access = 0
        self.on_write = lambda offset, word: word
        self.after_download = lambda: None

    @property
    def clock_mhz(self):
        dividers = int(self.registers[SLCR][FPGA0_CLK_CTRL])
        pll = 50 * (int(self.registers[SLCR][IO_PLL_CTRL]) >> 12)
        return pll / (dividers >> 8 & 63) / (dividers >> 20 & 63)

    def before_access(self):
        self.fastest_access = max(self.fastest_access, self.clock_mhz)
        assert not (self.registers[AFI[0]] & 1).any(), "HP0 is 32 bits wide"

    def mmap(self, base, length):
        return self.registers[base] if base >= SLCR else Gp0(self, base)

    def _xrt_download(self, xclbin):
        """PYNQ calls this just after it has named the firmware to the FPGA manager."""
        assert self.chip is None or not self.chip.has_open_bursts, "a burst was cut off"
        firmware = (self.folder / Path(self.BS_FPGA_MAN).read_text()).read_bytes()
        bits = Path(global_state.load_global_state().bitfile_name).read_bytes()
        assert bits.endswith(np.frombuffer(firmware, np.uint32).byteswap().tobytes())
        self.chip = Chip(program_of(bits, "the firmware", board_named("pynq-z2").part))
        self.clock_at_download = self.clock_mhz
        self.log.append("download")
        self.after_download()

    def allocate_bo(self, size, bank, cacheable):
        address, self.next_address = self.next_address, self.next_address + 2 * size
        self.buffers[address] = np.full(size, 0x5A, np.uint8), np.full(size, 0xA5, np.uint8)
        self.chip.map(address, self.buffers[address][1])
        return address

    def map_bo(self, bo):
        return memoryview(self.buffers[bo][0])

    def get_device_address(self, bo):
        return bo

    def flush(self, bo, offset, pointer, size):
        cache, ddr = self.buffers[bo]
        ddr[offset : offset + size] = cache[offset : offset + size]

    def invalidate(self, bo, offset, pointer, size):
        cache, ddr = self.buffers[bo]
        cache[offset : offset + size] = ddr[offset : offset + size]

    def munmap(self, pointer, size):
        (bo,) = (
            bo for bo, (cache, _) in self.buffers.items() if cache.ctypes.data == pointer.value
        )
        del self.buffers[bo]
        if bo in self.chip.buffers:
            self.chip.unmap(bo)


def boot(folder, monkeypatch):
    monkeypatch.setenv("BOARD", "Pynq-Z2")
    for module in (xrt_device, pynq.buffer):
        for library in ("xrt", "pyxrt"):
            monkeypatch.setattr(module, library, mock.MagicMock(), raising=False)
    for module in (global_state, embedded_device):  # It reads /sys.
        monkeypatch.setattr(module, "initial_global_state_file_boot_check", lambda *tag: None)
    monkeypatch.setattr(global_state, "STATE_DIR", str(folder))
    monkeypatch.setattr(
        embedded_device, "Path", lambda name: folder if name == "/lib/firmware" else Path(name)
    )
    board = Z2(folder)
    monkeypatch.setattr(pynq.buffer, "libc", board, raising=False)
    monkeypatch.setattr(pynq.buffer, "ctypes", ctypes, raising=False)
    monkeypatch.setattr(pynq.ps, "CPU_ARCH", "armv7l")
    pynq.Device.active_device = pynq.Clocks.device = board
    if "_real_instance" in vars(pynq.Clocks):
        del pynq.Clocks._real_instance
    return board


@pytest.fixture
def z2(tmp_path_factory, monkeypatch):
    return boot(tmp_path_factory.mktemp("system"), monkeypatch)


@pytest.fixture
def open_pynq(z2):
    opened = []

    def open_pynq(overlay=None, **options):
        opened.append(na.open("pynq", overlay, timeout=PATIENCE, **options))
        return opened[-1]

    yield open_pynq
    for device in opened:
        device.close()
    assert not z2.buffers, "buffers outlived their devices"
