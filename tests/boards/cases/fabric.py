"""The FPGA and its memory, as both emulated runtimes see them. The kernel is our real one."""

import ctypes
import dataclasses
import functools
import threading
from collections import Counter

import numpy as np
import pytest

import ntru_accel as na
from ntru_accel._flows import emulator
from ntru_accel._flows.manifest import Manifest
from ntru_accel._hardware import with_settings
from ntru_accel._hardware.boards import board_named
from ntru_accel._targets.simulator import _Call

PATIENCE = 60  # Seconds. Only a failing test waits this long.

native_kernel = functools.cache(emulator.build)


class Region:
    """A buffer's two copies. Both start as junk."""

    def __init__(self, host, bank):
        self.host, self.bank = host, bank
        self.host[:] = 0x5A
        self.device = np.full(len(host), 0xA5, np.uint8)
        self.host_as_synced = self.host.copy()

    def evict(self):
        """A cache may write back at any time what the processor wrote and never flushed."""
        dirty = self.host != self.host_as_synced
        self.device[dirty] = self.host_as_synced[dirty] = self.host[dirty]

    def is_wiped(self):
        return not self.host.any() and not self.device.any()


@dataclasses.dataclass
class Design:
    library: str
    word_bytes: int


class Fabric:
    def __init__(self):
        self.regions = {}
        self.next_address = 0x8_0000_0000
        self.capacity = 128 << 20
        self.banks = 4  # Units take them in turn.
        self.allocations = self.peak_bytes = 0
        self.calls = Counter()
        self.busy = {}  # The addresses that each running unit uses.
        self.threads = []
        self.complaints = []
        self.design = None

        # Faults.
        self.before_call = lambda unit: None
        self.after_call = lambda results: None
        self.loses_flush = lambda data: False
        self.loses_invalidates = False
        self.writes_results = True
        self.hangs = False

    def program(self, design):
        self.design, self.hangs = design, False
        self.busy.clear()

    def allocate(self, host, bank=None):
        """Returns the address, or 0."""
        total = len(host) + sum(len(region.host) for region in self.regions.values())
        if total > self.capacity:
            return 0
        self.allocations += 1
        self.peak_bytes = max(self.peak_bytes, total)
        address, self.next_address = self.next_address, self.next_address + 2 * len(host)
        self.regions[address] = Region(host, bank)
        return address

    def free(self, address):
        region = self.regions.pop(address)
        if any(address in used for used in list(self.busy.values())):
            self.complaints.append("a buffer was freed under a running kernel")
        # XRT has freed the host's copy by now.
        if region.device.any() and (region.device != 0xA5).any():
            self.complaints.append("a buffer was freed without being wiped")

    def flush(self, address, offset, size):
        region, span = self.regions[address], slice(offset, offset + size)
        if not self.loses_flush(region.host[span]):
            region.device[span] = region.host_as_synced[span] = region.host[span]

    def invalidate(self, address, offset, size):
        region, span = self.regions[address], slice(offset, offset + size)
        if not self.loses_invalidates:
            region.host[span] = region.host_as_synced[span] = region.device[span]

    def start(self, unit, addresses, counts, done=lambda: None):
        if unit in self.busy and not self.hangs:
            self.complaints.append("a running unit was started again")
        self.calls[unit] += 1
        self.busy[unit] = addresses
        if not self.hangs:
            thread = threading.Thread(target=self._run, args=(unit, addresses, counts, done))
            self.threads.append(thread)
            thread.start()

    def is_wiped(self):
        return all(region.is_wiped() for region in self.regions.values())

    def _run(self, unit, addresses, counts, done):
        try:
            self.before_call(unit)
            commands, results = regions = [self.regions[address] for address in addresses]
            for region, count in zip(regions, counts, strict=True):
                assert count * self.design.word_bytes <= len(region.device), "beyond a buffer"
                assert region.bank in (None, unit % self.banks), "a buffer is in another bank"
            output = np.zeros(counts[1] * self.design.word_bytes, np.uint8)
            call = _Call(
                commands=commands.device.ctypes.data,
                results=output.ctypes.data,
                command_words=counts[0],
                result_words=counts[1],
                clock_limit=1 << 24,
            )
            ctypes.CDLL(self.design.library).ntru_run(ctypes.byref(call))
            assert not call.error, call.error
            self.after_call(output)
            if self.writes_results:
                results.device[: len(output)] = output
            results.evict()
        except Exception as error:
            self.complaints.append(repr(error))
        self.busy.pop(unit, None)
        done()


class Rig:
    """A runtime with a fabric behind it, and builds for it in the working directory."""

    target: str
    board: str
    mode = "hw"
    origin = "board"

    def __init__(self, folder):
        self.folder = folder
        self.fabric = Fabric()
        self._opened = []

    def write_files(self, bitstream, design, units, **options):
        raise NotImplementedError

    def build(self, overlay="sparse-64", *, folder=None, manifest=True, library=None, **options):
        overlay, board = na.Overlay.load(overlay), board_named(self.board)
        folder = self.folder / (folder or f"build/{overlay.name}-{board.name}")
        folder.mkdir(parents=True, exist_ok=True)
        bitstream = folder / (overlay.name + board.suffixes[0])
        design = Design(str(library or native_kernel(overlay)), overlay.bus_bits // 8)
        self.write_files(bitstream, design, overlay.compute_units, **options)
        if manifest:
            Manifest.of(overlay, board, bitstream, mode=self.mode).write(bitstream)
        return bitstream

    def open(self, overlay=None, **options):
        self._opened.append(na.open(self.target, overlay, **options))
        return self._opened[-1]

    def finish(self):
        for thread in self.fabric.threads:
            thread.join(PATIENCE)
        for device in self._opened:
            device.close()
        assert not self.fabric.complaints
        assert self.fabric.busy or not self.fabric.regions, "buffers outlived their devices"


def with_units(units):
    return with_settings(na.Overlay.load("sparse-64"), compute_units=units)


@pytest.fixture
def rng():
    return np.random.default_rng(20261225)


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("NTRU_ACCEL_BITSTREAMS", raising=False)
    monkeypatch.delenv("BOARD", raising=False)


@pytest.fixture
def device(rig):
    rig.build()
    return rig.open()
