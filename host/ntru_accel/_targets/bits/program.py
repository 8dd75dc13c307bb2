"""A bitstream's netlist, laid out as the tables that host/native/fabric/logic.hpp steps."""

from __future__ import annotations

import hashlib
import itertools
import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..._flows.xc7 import netlist as xc7
from ..._flows.xc7 import toolchain
from ..._tools.cache import cached

Program: TypeAlias = "dict[str, NDArray[Any]]"
"""The members of `Program` and `Processor` in C++, by name."""

_FILE = "program.npz"
_LUT_INPUTS, _RAM_WORD_BITS = 6, 36
_RAM_BYTES = (xc7.RAM_DATA_BITS + xc7.RAM_PARITY_BITS) // 8


def program_of(bits: bytes, name: str, part: str) -> Program:
    """Rebuild the logic from the bits alone. That takes seconds, so the cache keeps it."""
    from ..._flows.xc7 import database, rebuild  # Only this target needs them.

    tools = toolchain.installed()

    def rebuild_into(folder: Path) -> None:
        netlist = rebuild.rebuild(bits, name, database.open_database(tools.database, part))
        np.savez(folder / _FILE, **laid_out(netlist))  # type: ignore[arg-type,unused-ignore]

    inputs: list[str | Path] = [hashlib.sha256(bits).hexdigest(), part, json.dumps(tools.packages)]
    inputs += [*sorted(Path(xc7.__file__).parent.glob("*.py")), Path(__file__)]
    with np.load(cached("bits", inputs, rebuild_into) / _FILE) as file:
        return dict(file)


def laid_out(netlist: xc7.Netlist) -> Program:
    sources, levels = _without_buffers(netlist.gates)
    gates = [gate for level in sorted(levels) for gate in levels[level]]
    control_sets: defaultdict[tuple[int, int], list[xc7.FlipFlop]] = defaultdict(list)
    for flip_flop in netlist.flip_flops:
        enable, reset = (sources.get(pin, pin) for pin in (flip_flop.enable, flip_flop.reset))
        control_sets[enable, reset].append(flip_flop)
    flip_flops = list(itertools.chain(*control_sets.values()))
    ports = [(ram, port) for ram in netlist.block_rams for port in ram.ports]

    clocked = [0, 1, *(each.q for each in flip_flops), *(s for _, p in ports for s in p.outputs)]
    order = [*clocked, *netlist.ps_outputs.values(), *(gate.output for gate in gates)]
    numbers = {signal: number for number, signal in enumerate(order)}
    numbers |= {signal: numbers[source] for signal, source in sources.items()}

    def bus(signals: Sequence[int], width: int = 0) -> list[int]:
        return [*(numbers[signal] for signal in signals), *[0] * (width - len(signals))]

    def gate_record(gate: xc7.Gate) -> list[int]:
        table = gate.table if gate.lut_ram is None else netlist.lut_rams[gate.lut_ram].contents
        return [table & 0xFFFF_FFFF, table >> 32, *bus(gate.inputs, _LUT_INPUTS)]

    def write_record(gate: int, ram: xc7.LutRam) -> list[int]:
        return [gate, *bus([ram.enable, ram.data]), *bus(ram.address, _LUT_INPUTS)]

    def port_record(ram: xc7.BlockRam, port: xc7.RamPort) -> list[int]:
        return [
            xc7.WRITE_MODES.index(port.write_mode),
            not (port.write_mode == "READ_FIRST" and ram.delayed_write),
            len(port.outputs),
            len(port.data),
            *bus([port.enable, port.reset, *port.outputs[:1]], 3),
            *bus(port.address, xc7.RAM_ADDRESS_BITS),
            *bus(port.write_enables, _RAM_WORD_BITS),
            *bus(port.data, _RAM_WORD_BITS),
        ]

    initial = [0, 1, *(flip_flop.initial for flip_flop in flip_flops)]
    contents = b"".join(ram.contents.to_bytes(_RAM_BYTES, "little") for ram in netlist.block_rams)
    pins = {**netlist.ps_inputs, **netlist.ps_outputs}
    return {
        "initial": _words([initial, [0] * (len(order) - len(initial))]),
        "gates": _words(map(gate_record, gates)),
        "gate_runs": _words((len(levels[level]), level[1]) for level in sorted(levels)),
        "flip_flops": _words((numbers[each.d], each.reset_value) for each in flip_flops),
        "control_sets": _words((len(each), *bus(key)) for key, each in control_sets.items()),
        "table_writes": _words(
            write_record(index, netlist.lut_rams[gate.lut_ram])
            for index, gate in enumerate(gates)
            if gate.lut_ram is not None
        ),
        "ram_ports": _words(itertools.starmap(port_record, ports)),
        "ram_bits": np.unpackbits(np.frombuffer(contents, np.uint8), bitorder="little"),
        "clocked": np.array(len(clocked)),
        "names": np.frombuffer(" ".join(pins).encode(), np.uint8),
        "signals": _words([bus(list(pins.values()))]),
    }


def _without_buffers(
    gates: Iterable[xc7.Gate],
) -> tuple[dict[int, int], dict[tuple[int, int], list[xc7.Gate]]]:
    """The source of each buffer's output, and the other gates by depth and number of inputs."""
    sources: dict[int, int] = {}
    depths: dict[int, int] = {}
    levels = defaultdict(list)
    for gate in gates:
        inputs = [sources.get(signal, signal) for signal in gate.inputs]
        if gate.lut_ram is None and len(inputs) == 1 and gate.table == xc7.BUFFER:
            sources[gate.output] = inputs[0]
        else:
            depths[gate.output] = 1 + max((depths.get(signal, 0) for signal in inputs), default=0)
            levels[depths[gate.output], len(inputs)].append(gate)
    return sources, levels


def _words(records: Iterable[Iterable[int]]) -> NDArray[np.uint32]:
    return np.fromiter(itertools.chain.from_iterable(records), np.uint32)
