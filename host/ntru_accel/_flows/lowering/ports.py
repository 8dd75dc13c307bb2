"""A stage's streams and memories: what hls/dataflow/lower/ports.hpp leaves undefined."""

from __future__ import annotations

from dataclasses import dataclass, field

from .arithmetic import zero_extend
from .circuit import Bits, as_integer
from .debug_info import DebugInfo, Field, Piece
from .interpreter import Interpreter
from .memory import Address, Choice, Memory, Object, Pointer, Value, advance, from_bits, to_bits
from .refusal import Refusal

_DEEPEST_FIFO_IN_LUTS = 64  # As in dataflow/rtl/fifo.v.


@dataclass
class Access:
    """The one place where a step uses a stream, or one port of a bank."""

    enable: int
    data: Bits
    trail: list[str]
    row: Bits = ()


@dataclass
class _Port:
    fields: list[Field]  # Of one word.

    @property
    def width(self) -> int:
        return sum(field.width for field in self.fields)


@dataclass
class Stream(_Port):
    channel: str
    is_input: bool
    ready: int  # From the FIFO: it has a word for an input, or room for an output.
    access: Access | None = None


@dataclass
class Ram(_Port):
    """Or a ROM, which is one bank that has contents and no writes."""

    prefix: str  # Of its banks' names in Verilog.
    banks: int
    rows: int
    in_block_ram: bool
    reads: dict[int, Access] = field(default_factory=dict)  # By bank.
    writes: dict[int, Access] = field(default_factory=dict)
    contents: list[int] = field(default_factory=list)
    is_fifo: bool = False  # Holds the words of a `LocalFifo`.


def pack(memory: Memory, pointer: Pointer | Choice, fields: list[Field], what: str) -> Bits:
    """An object's fields side by side, the first one lowest."""
    word: list[int] = []
    for member in fields:
        for offset, stored, used in member.pieces:
            value = memory.load(advance(pointer, offset), stored)
            name = f"{what} '{member.name}'" if member.name else what
            if value is None:
                raise Refusal(f"an uninitialised {name}")
            bits = to_bits(value, stored)
            if any(bits[used:]):
                raise Refusal(f"a value that may not fit the {member.width}-bit {name}")
            word += bits[:used]
    return tuple(word)


def unpack(memory: Memory, pointer: Pointer | Choice, fields: list[Field], word: Bits) -> None:
    low = 0
    for member in fields:
        for offset, stored, used in member.pieces:
            value = from_bits(zero_extend(word[low : low + used], stored))
            memory.store(advance(pointer, offset), value, stored)
            low += used


class Ports:
    def __init__(
        self, machine: Interpreter, debug: DebugInfo, types: list[str], channels: list[str]
    ) -> None:
        """`types` are those of the step's parameters, and `channels` name its streams."""
        self._machine = machine
        self._streams: dict[Object, Stream] = {}
        self._rams: dict[Object, Ram] = {}
        self._fifos: dict[Address, Ram] = {}
        self.arguments = [machine.memory.allocate({}) for _ in types]
        templates = [debug.template(key) for key in types]
        if sum(name in ("In", "Out") for name, _ in templates) != len(channels):
            raise Refusal(f"a step whose streams are not the {len(channels)} in the graph")
        for (name, arguments), pointer in zip(templates, self.arguments, strict=True):
            if name in ("In", "Out"):
                channel, fields = channels[len(self._streams)], debug.fields(arguments[0])
                if not fields:
                    raise Refusal(f"an empty payload in the stream '{channel}'", arguments[:1])
                (ready,) = machine.circuit.source(1)
                self._streams[pointer.target] = Stream(fields, channel, name == "In", ready)
            elif name in ("Ram", "Rom"):
                word, banks, rows, in_block_ram, *_ = arguments
                prefix = f"{name.lower()}{len(self._rams)}_".replace("ram0_", "")
                shape = int(banks), int(rows), in_block_ram == "1"
                self._rams[pointer.target] = Ram(debug.fields(word), prefix, *shape)
            else:
                raise Refusal("a parameter of step that is neither a stream nor a memory")
        self.streams, self.rams = list(self._streams.values()), list(self._rams.values())
        machine.externals |= {
            "@ntru_stream_read": self._read_stream,
            "@ntru_stream_write": self._write_stream,
            "@ntru_ram_read": self._read_ram,
            "@ntru_ram_write": self._write_ram,
            "@ntru_rom_read": self._read_rom,
            "@ntru_fifo_read": self._read_fifo,
            "@ntru_fifo_write": self._write_fifo,
        }

    def _access(self, data: Bits, row: Bits = ()) -> Access:
        path, assume = self._machine.path, self._machine.circuit.assume
        return Access(path, assume(data, path), self._machine.trail(), assume(row, path))

    def _unused_stream(self, port: Pointer | Choice) -> Stream:
        if isinstance(port, Choice) or port.target not in self._streams:
            raise Refusal("a stream that is not one fixed parameter of the step")
        stream = self._streams[port.target]
        if stream.access:
            raise Refusal(f"a second access to the stream '{stream.channel}' in one step")
        return stream

    def _read_stream(self, port: Pointer, payload: Pointer) -> Bits:
        stream = self._unused_stream(port)
        stream.access = self._access(self._machine.circuit.source(stream.width))
        # A failed read leaves the payload unspecified, so it needs no multiplexer.
        unpack(self._machine.memory, payload, stream.fields, stream.access.data)
        return (stream.ready,)

    def _write_stream(self, port: Pointer, payload: Pointer) -> None:
        stream = self._unused_stream(port)
        data = pack(self._machine.memory, payload, stream.fields, "payload")
        stream.access = self._access(data)

    def _locate(self, port: Pointer | Choice, bank: Value, row: Value) -> tuple[Ram, Bits]:
        if isinstance(port, Choice) or port.target not in self._rams:
            raise Refusal("a memory that is not one fixed parameter of the step")
        ram = self._rams[port.target]
        if not isinstance(bank, int):
            raise Refusal("a variable bank index")
        if bank >= ram.banks:
            raise Refusal(f"an index out of range: bank {bank} of {ram.banks}")
        row = to_bits(row, 32)
        if (as_integer(row) or 0) >= ram.rows:
            raise Refusal(f"an index out of range: row {as_integer(row)} of {ram.rows}")
        # The emulator checks the range of a variable row.
        return ram, row[: max((ram.rows - 1).bit_length(), 1)]

    def _read_ram(self, port: Pointer, bank: Value, row: Value, word: Pointer) -> None:
        ram, row = self._locate(port, bank, row)
        if bank in ram.reads:
            what = "a ROM" if ram.contents else f"bank {bank}"
            raise Refusal(f"a second read of {what} in one step")
        if bank in ram.writes:
            raise Refusal(f"a read of bank {bank} after its write in one step")
        ram.reads[bank] = self._access(self._machine.circuit.source(ram.width), row)
        unpack(self._machine.memory, word, ram.fields, ram.reads[bank].data)

    def _read_rom(self, port: Pointer, contents: Pointer, row: Value, word: Pointer) -> None:
        self._read_ram(port, 0, row, word)
        rom, load = self._rams[port.target], self._machine.memory.load
        rom.contents = [load(advance(contents, 8 * index), 64) for index in range(rom.rows)]

    def _write_ram(self, port: Pointer, bank: Value, row: Value, word: Pointer) -> None:
        ram, row = self._locate(port, bank, row)
        if bank in ram.writes:
            raise Refusal(f"a second write of bank {bank} in one step")
        data = pack(self._machine.memory, word, ram.fields, "RAM word")
        ram.writes[bank] = self._access(data, row)

    def _fifo(self, member: Pointer | Choice, bits: int, rows: int) -> Ram:
        if isinstance(member, Choice):
            raise Refusal("a local FIFO that is not one fixed member of the stage")
        address = member.target, member.offset
        if address not in self._fifos:
            word, prefix = Field("", (Piece(0, 64, bits),), ""), f"fifo{len(self._fifos)}_"
            in_block_ram = rows > _DEEPEST_FIFO_IN_LUTS
            self._fifos[address] = Ram([word], prefix, 1, rows, in_block_ram, is_fifo=True)
            self.rams.append(self._fifos[address])
        return self._fifos[address]

    def _read_fifo(self, member: Pointer | Choice, bits: int, rows: int, row: Value) -> Bits:
        fifo = self._fifo(member, bits, rows)
        if fifo.reads or fifo.writes:
            raise Refusal("a second step of a local FIFO in one step")
        row = to_bits(row, 32)[: (rows - 1).bit_length()]
        fifo.reads[0] = self._access(self._machine.circuit.source(bits), row)
        return zero_extend(fifo.reads[0].data, 64)

    def _write_fifo(
        self, member: Pointer | Choice, bits: int, rows: int, row: Value, word: Value
    ) -> None:
        fifo = self._fifo(member, bits, rows)
        if fifo.writes:
            raise Refusal("a second step of a local FIFO in one step")
        row = to_bits(row, 32)[: (rows - 1).bit_length()]
        fifo.writes[0] = self._access(to_bits(word, 64)[:bits], row)
