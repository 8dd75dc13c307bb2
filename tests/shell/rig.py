"""Inside the simulator: cocotbext-axi's master and memories round the shell, and AXI's rules."""

import itertools
import logging
import os
import random
from collections import deque

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge
from cocotbext import axi

from ntru_accel._hardware.shell_registers import Control, Register, unit_address

WORD_BYTES = int(os.environ["BUS_BITS"]) // 8
PORT_NAMES = os.environ["PORTS"].split()
PAGE = 4096


def stall(model, rng, chance):
    """Each of its five channels idles for runs of clocks."""
    writes, reads = model.write_if, model.read_if
    channels = writes.aw_channel, writes.w_channel, writes.b_channel
    for channel in (*channels, reads.ar_channel, reads.r_channel):
        runs = [[rng.random() < chance] * rng.choice((1, 1, 1, 2, 9)) for _ in range(101)]
        channel.set_pause_generator(itertools.cycle([*itertools.chain(*runs), False]))


class Memory:
    """Holds only the buffers that it was given, and refuses the addresses in `broken`."""

    def __init__(self):
        self.buffers, self.broken, self.strays = {}, range(0), []

    def _part(self, address, length):
        for start, buffer in self.buffers.items():
            if start <= address <= start + len(buffer) - length:
                if address in self.broken:
                    raise OSError
                return memoryview(buffer)[address - start :][:length]
        self.strays.append(address)
        raise OSError

    async def read(self, address, length):
        return bytes(self._part(address, length))

    async def write(self, address, data):
        self._part(address, len(data))[:] = data


class Channel:
    """One that the shell drives."""

    def __init__(self, pins, prefix, *payload):
        self.valid, self.ready = (getattr(pins, prefix + name) for name in ("valid", "ready"))
        self.payload = [getattr(pins, prefix + name) for name in payload]
        self.offer = None

    def passing(self):
        """What passes in this clock, if anything."""
        offer = [int(pin.value) for pin in self.payload] if self.valid.value else None
        assert self.offer in (None, offer), "an offer changed before it was taken"
        self.offer = None if offer is None or self.ready.value else offer
        return offer if self.offer is None else None


class Unit:
    def __init__(self, rig, port, base):
        self.rig, self.port, self.base = rig, port, base
        self.memory = Memory()
        bus = axi.AxiBus.from_prefix(rig.pins, port)
        self.slave = axi.AxiSlave(bus, rig.clock, rig.pins.resetn, self.memory, False)
        self.beat_bytes = len(bus.read.r.rdata) // 8
        # As an HP port does, it takes bursts ahead, and more of them than the shell may offer.
        for channel in (self.slave.read_if.ar_channel, self.slave.write_if.aw_channel):
            channel.queue_occupancy_limit = 32
        self.slave.write_if.b_channel.queue_occupancy_limit = 32
        self.open = {"ar": 0, "aw": 0}
        self.most_open, self.bursts = dict(self.open), dict(self.open)
        self.channels = {
            name: Channel(rig.pins, f"{port}_{name}", "addr", "len") for name in self.open
        }
        self.data = Channel(rig.pins, f"{port}_w", "data", "last")
        self.pins = bus

    def watch(self):
        for name, channel in self.channels.items():
            if burst := channel.passing():
                address, beats = burst[0], burst[1] + 1
                assert beats <= 16, "a burst has over 16 beats"
                assert address % PAGE + beats * self.beat_bytes <= PAGE, "a burst crosses 4 KiB"
                self.open[name] += 1
                self.bursts[name] += 1
                self.most_open[name] = max(self.most_open[name], self.open[name])
        self.data.passing()
        assert not self.memory.strays, "an access outside the buffers"
        reads = self.pins.read.r
        self.open["ar"] -= bool(reads.rvalid.value and reads.rlast.value)
        self.open["aw"] -= bool(self.pins.write.b.bvalid.value)

    async def read(self, register):
        return await self.rig.read(self.base + register)

    async def write(self, register, value):
        await self.rig.write(self.base + register, value)

    async def start(self, commands, result_words, commands_at=0x1000_0000, results_at=0x2000_0000):
        self.results = bytearray(result_words * WORD_BYTES)
        self.memory.buffers = {commands_at: bytearray(commands), results_at: self.results}
        for register, value in {
            Register.COMMANDS: commands_at % 2**32,
            Register.COMMANDS_HIGH: commands_at >> 32,
            Register.RESULTS: results_at % 2**32,
            Register.RESULTS_HIGH: results_at >> 32,
            Register.COMMAND_WORDS: len(commands) // WORD_BYTES,
            Register.RESULT_WORDS: result_words,
            Register.CONTROL: Control.START,
        }.items():
            await self.write(register, value)

    async def wait(self):
        """Poll as the driver does, and return the faults."""
        while await self.read(Register.CONTROL) & (Control.START | Control.IDLE) != Control.IDLE:
            pass
        offers = [channel.offer for channel in (*self.channels.values(), self.data)]
        assert not any([*self.open.values(), *offers]), "idle with a burst open"
        return await self.read(Register.FAULTS)

    async def start_echo(self, command_words, result_words, *addresses):
        commands = self.rig.rng.randbytes(command_words * WORD_BYTES)
        echoed = min(command_words, result_words - 1)
        count = command_words.to_bytes(WORD_BYTES, "little")
        self.expected = commands[: echoed * WORD_BYTES] + count * (result_words - echoed)
        await self.start(commands, result_words, *addresses)

    async def check_echo(self, faults=0):
        assert await self.wait() == faults, "the faults are wrong"
        assert self.results == self.expected, "the results are wrong"

    async def echo(self, *arguments):
        await self.start_echo(*arguments)
        await self.check_echo()


class Rig:
    def __init__(self, top):
        logging.getLogger("cocotb." + top._name).setLevel(logging.ERROR)
        logging.getLogger("cocotb.ps").setLevel(logging.ERROR)
        self.rng = random.Random(WORD_BYTES)
        self.pins = getattr(top, "ps", top)
        self.clock = self.pins.clk
        self.pins.resetn.value = 0
        Clock(self.clock, 10, "ns").start(start_high=False)

    async def connect(self):
        await ClockCycles(self.clock, 8)
        if hasattr(self.pins, "gp_awid"):
            model, bus = axi.AxiMaster, axi.AxiBus.from_prefix(self.pins, "gp")
        else:
            model, bus = axi.AxiLiteMaster, axi.AxiLiteBus.from_prefix(self.pins, "gp")
        self.master = model(bus, self.clock, self.pins.resetn, False)
        self.ids = deque(self.rng.sample(range(4096), 64))
        is_zynq = model is axi.AxiMaster
        self.units = [
            Unit(self, port, unit_address(index) if is_zynq else 0)
            for index, port in enumerate(PORT_NAMES)
        ]
        self.answers = [
            Channel(self.pins, "gp_r", "data", *is_zynq * ("id", "last")),
            Channel(self.pins, "gp_b", *is_zynq * ("id",)),
        ]
        self.watcher = None
        await self.reset()
        return self

    async def reset(self):
        """The whole system's, the memories' too."""
        if self.watcher:
            self.watcher.cancel()
        self.pins.resetn.value = 0
        await ClockCycles(self.clock, 8)
        for unit in self.units:
            unit.open = dict.fromkeys(unit.open, 0)
            for channel in (*unit.channels.values(), unit.data):
                channel.offer = None
        self.pins.resetn.value = 1
        self.watcher = cocotb.start_soon(self._watch())

    async def _watch(self):
        while True:
            await RisingEdge(self.clock)
            for unit in self.units:
                unit.watch()
            for channel in self.answers:
                channel.passing()

    def stall(self, chance):
        for model in (self.master, *(unit.slave for unit in self.units)):
            stall(model, self.rng, chance)

    def _next_id(self, name):
        self.ids.rotate()
        return {name: self.ids[0]} if isinstance(self.master, axi.AxiMaster) else {}

    async def read_bytes(self, address, length, **options):
        answer = await self.master.read(address, length, **self._next_id("arid"), **options)
        assert answer.resp == axi.AxiResp.OKAY
        return answer.data

    async def write_bytes(self, address, data, **options):
        answer = await self.master.write(address, data, **self._next_id("awid"), **options)
        assert answer.resp == axi.AxiResp.OKAY

    async def read(self, address):
        return int.from_bytes(await self.read_bytes(address, 4), "little")

    async def write(self, address, value):
        await self.write_bytes(address, int(value).to_bytes(4, "little"))
