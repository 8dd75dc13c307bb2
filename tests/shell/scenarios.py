"""The cocotb tests that test_against_cocotbext.py runs, each in a fresh rig."""

import functools
import os
import struct

import cocotb
import numpy as np
from cocotb.triggers import ClockCycles, RisingEdge, gather
from cocotb.utils import get_sim_time
from cocotbext.axi import AxiBurstType

from ntru_accel._hardware.shell_registers import (
    UNIT_SPAN,
    Control,
    Fault,
    Register,
    bus_bits_in,
    unit_address,
)
from shell.rig import PAGE, WORD_BYTES, Rig

FROM, TO = 0x1000_0000, 0x2000_0000


def scenario(function):
    @cocotb.test(timeout_time=80, timeout_unit="us", name=function.__name__)  # 8,000 clocks.
    @functools.wraps(function)
    async def run(top):
        rig = await Rig(top).connect()
        await function(rig, rig.units[0])

    return run


def words_in(unit, beats):
    return -(-beats * unit.beat_bytes // WORD_BYTES)


@scenario
async def lengths_and_addresses(rig, unit):
    beat, rng = unit.beat_bytes, rig.rng
    rig.stall(0.3)
    await unit.echo(words_in(unit, 50), words_in(unit, 41), FROM - 3 * beat, TO - beat)
    await unit.echo(0, 1)
    await unit.echo(words_in(unit, 16), words_in(unit, 32))
    for _ in range(3):
        lengths = (words_in(unit, rng.randrange(1, 40)) for _ in range(2))
        await unit.echo(*lengths, *(at + PAGE - beat * rng.randrange(33) for at in (FROM, TO)))


@scenario
async def every_short_length_at_every_offset(rig, unit):
    for offset in range(16):
        for words in (15 - offset, 16 - offset, 17 - offset):
            await unit.echo(words, max(words, 1), FROM + 8 * offset, TO + 8 * offset)


@scenario
async def high_addresses(rig, unit):
    await unit.echo(40, 40, (9 << 32) - 5 * unit.beat_bytes, (1 << 63) - unit.beat_bytes)


@scenario
async def full_buffers(rig, unit):
    """Writes wait until nothing more can be read, and then their responses wait."""
    writes = unit.slave.write_if
    writes.w_channel.pause = writes.b_channel.pause = True
    await unit.start_echo(600, 600)
    await ClockCycles(rig.clock, 600 * WORD_BYTES // unit.beat_bytes + 50)
    writes.w_channel.pause = False
    await ClockCycles(rig.clock, 200)
    writes.b_channel.pause = False
    await unit.check_echo()
    assert unit.most_open == {"ar": 8, "aw": 8}, "not eight bursts in flight"


@scenario
async def address_waits_for_data(rig, unit):
    """AXI lets a memory wait for WVALID before it raises AWREADY."""
    addresses = unit.slave.write_if.aw_channel
    addresses.pause = True
    await unit.start_echo(3, 3)
    while not unit.data.valid.value:
        await RisingEdge(rig.clock)
    await ClockCycles(rig.clock, 3)
    addresses.pause = False
    await unit.check_echo()


@scenario
async def error_responses(rig, unit):
    rig.stall(0.2)
    for start, fault in ((FROM, Fault.READ_ERROR), (TO, Fault.WRITE_ERROR)):
        unit.memory.broken = range(start + 20 * WORD_BYTES - unit.beat_bytes, start + PAGE)
        await unit.start_echo(20, 20)
        assert await unit.wait() == fault, "an error response went unrecorded"
    unit.memory.broken = range(0)
    await unit.echo(5, 5)


@scenario
async def bad_arguments(rig, unit):
    for arguments in ((0, FROM, TO), (1, FROM + 4, TO), (1, FROM, TO + 1), (1, FROM, TO + 2**32)):
        await unit.start(bytes(WORD_BYTES), *arguments)
        assert await unit.wait() == Fault.BAD_ARGUMENTS, "bad arguments were taken"
    assert unit.bursts == {"ar": 0, "aw": 0}
    await unit.echo(2, 2)


@scenario
async def overlapping_start(rig, unit):
    unit.slave.read_if.r_channel.pause = True
    await unit.start_echo(40, 40)
    for register in (Register.COMMANDS, Register.RESULTS, Register.RESULT_WORDS):
        await unit.write(register, 8)
    await unit.write(Register.CONTROL, Control.START)
    unit.slave.read_if.r_channel.pause = False
    await unit.check_echo(Fault.OVERLAP)


@scenario
async def soft_reset(rig, unit):
    rig.stall(0.4)
    for clocks in (0, 17, 60, 131):
        await unit.start_echo(2000, 2000, FROM + unit.beat_bytes, TO + unit.beat_bytes)
        await ClockCycles(rig.clock, clocks)
        await unit.write(Register.RESET, 1)
        assert await unit.wait() == 0
        written = len(unit.results.rstrip(b"\0"))
        assert written < len(unit.results) // 4, "the call went on"
        assert unit.results[:written] == unit.expected[:written], "the results are wrong"
        await unit.echo(7, 9)


@scenario
async def soft_reset_waits_for_the_memory(rig, unit):
    await unit.write(Register.RESET, 1)  # Harmless while idle.
    for channel in (unit.slave.read_if.r_channel, unit.slave.write_if.b_channel):
        channel.pause = True
        await unit.start_echo(20, 20)
        await ClockCycles(rig.clock, 60)
        await unit.write(Register.RESET, 1)
        await ClockCycles(rig.clock, 60)
        state = [await unit.read(register) for register in (Register.CONTROL, Register.RESET)]
        assert state == [0, 1], "idle with a burst open"
        channel.pause = False
        await unit.wait()
        assert await unit.read(Register.RESET) == 0
    await unit.echo(3, 3)


@scenario
async def hard_reset(rig, unit):
    await unit.start_echo(500, 500)
    await ClockCycles(rig.clock, 70)
    await rig.reset()
    assert await unit.read(Register.CONTROL) == Control.IDLE
    await unit.echo(20, 20)


@scenario
async def control_and_clocks(rig, unit):
    assert bus_bits_in(await unit.read(Register.SIGNATURE)) == 8 * WORD_BYTES
    clocks = []
    for wait in (100, 137):
        unit.slave.read_if.r_channel.pause = True
        await unit.start_echo(1, 1)
        began = get_sim_time("ns")
        assert await unit.read(Register.CONTROL) == Control.START
        await ClockCycles(rig.clock, wait)
        unit.slave.read_if.r_channel.pause = False
        await RisingEdge(unit.pins.write.b.bvalid)
        passed = (get_sim_time("ns") - began) // 10
        await ClockCycles(rig.clock, 10)
        assert await unit.read(Register.CONTROL) == Control.IDLE | Control.DONE | Control.READY
        assert await unit.read(Register.CONTROL) == Control.IDLE
        clocks.append(await unit.read(Register.CLOCKS))
        assert 0 <= clocks[-1] - passed <= 10, "the counter is wrong"
    assert clocks[1] - clocks[0] == 37, "the counter is wrong"


@scenario
async def processor_bursts(rig, unit):
    rig.stall(0.3)
    at = unit.base + Register.COMMANDS
    await rig.write_bytes(at, struct.pack("<9I", *range(1, 10)))
    assert struct.unpack("<16I", await rig.read_bytes(unit.base, 64)) == (
        *(Control.IDLE, 0, 0, 0, 1, 2, 0, 4),
        *(5, 0, 7, 0, 9, 0, 0, 0),
    )
    wrapped = await rig.read_bytes(at + 12, 16, burst=AxiBurstType.WRAP)
    assert struct.unpack("<4I", wrapped) == (4, 1, 2, 0)
    await rig.write_bytes(at, struct.pack("<3I", 7, 8, 9), burst=AxiBurstType.FIXED)
    await rig.write_bytes(at + 2, b"abcd", size=0)
    assert await rig.read_bytes(at, 8, size=1) == b"\x09\0abcd\0\0"


@scenario
async def every_address_answers(rig, unit):
    rig.stall(0.3)
    beyond = unit_address(len(rig.units))
    nowhere = (unit.base + 0x80, unit.base + UNIT_SPAN - 8, unit.base + UNIT_SPAN, beyond)
    for address in (*nowhere, 0x6000_0000, 0x7FFF_FFF0):
        _, read = await gather(rig.write_bytes(address, b"\xff" * 16), rig.read_bytes(address, 16))
        assert read == bytes(16), "a register shows at another address"
    assert await unit.read(Register.FAULTS) == 0, "a register shows at another address"


@scenario
async def units_side_by_side(rig, unit):
    rig.stall(0.2)
    await gather(*(each.start_echo(60 + at, 50 - at) for at, each in enumerate(rig.units)))
    await unit.write(Register.RESET, 1)
    await gather(unit.wait(), *(each.check_echo() for each in rig.units[1:]))


@scenario
async def recorded_calls(rig, unit):
    """On the real core. The first call is cut short, and then made again."""
    rig.stall(0.2)
    with np.load(os.environ["CALLS"]) as file:
        arrays = list(file.values())
    await unit.start(arrays[0].tobytes(), len(arrays[1]))
    await ClockCycles(rig.clock, 40)
    await unit.write(Register.RESET, 1)
    await unit.wait()
    for commands, results in zip(arrays[::2], arrays[1::2], strict=True):
        await unit.start(commands.tobytes(), len(results), FROM - 24, TO - 40)
        unit.expected = results.tobytes()
        await unit.check_echo()
