"""The longest path that Yosys timed, as lines of the kernel's C++.

Mapping to LUTs erases the names of wires. Those of registers, memories and adders survive, and
between two of them the path is taken to be the longest chain of wires in the stage's Verilog.
"""

from __future__ import annotations

import itertools
import linecache
import re
from collections import defaultdict, deque
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from .._flows.emulator import Netlist
from .._flows.lowering.emit import port_names
from .._support.paths import HLS
from .cells import Cells
from .pace import BUS

_TIMED_CELL = re.compile(r"^ *(\d+) \\?(\S+) \(\w+\.", re.MULTILINE)
_DEFINITION = re.compile(r"\s*(?:wire|assign)(?: \[\S+\])? (\w+) = (.*)")
_NAME = re.compile(r"\b[A-Za-z_]\w*")
_CLASS = ("class ", "struct ")
_HELPERS = ("dataflow/", "lib/bits.hpp")  # Their callers say more.


@dataclass(frozen=True)
class Step:
    arrival_ns: float | None  # None for a line that is inferred, and not timed.
    source: str  # FILE:LINE below hls/, or a FIFO's name.
    code: str


@dataclass(frozen=True)
class CriticalPath:
    delay_ns: float
    stage: str
    steps: tuple[Step, ...]


def critical_path(cells: Cells) -> CriticalPath | None:
    if cells.timing is None:
        return None
    timed = [(int(ps) / 1000, cell) for ps, cell in _TIMED_CELL.findall(cells.timing)][::-1]
    (start_ns, first), (delay_ns, last) = timed[0], timed[-1]
    last = _endpoint(cells, last)
    launched = set(cells.nets(first, "output"))
    if len(timed) > 1:
        launched &= set(cells.nets(timed[1][1], "input"))
    starts = [place for net in sorted(launched) for place in cells.signals(net)]
    stage = _stage_between(cells, {instance for instance, _ in starts}, cells.instances.get(last))
    if stage is None:
        return CriticalPath(delay_ns, BUS, ())

    module = _Module(cells, stage)
    steps = [module.end(first, start_ns)]
    reached = {signal for instance, signal in starts if instance == stage["instance"]}
    adders = [(wire, ns) for ns, cell in timed if (wire := module.wire_of(cell))]
    for wire, ns in dict(adders).items():
        steps += [*map(module.step, module.chain(reached, {wire})), module.step(wire, ns)]
        reached = {wire}
    steps += [*map(module.step, module.chain(reached, module.inputs_of(last)))]
    steps.append(module.end(last, delay_ns))
    # The logic that makes a stage step or wait has only the line of the stage's class.
    steps = [step for step in steps if step.source and not step.code.startswith(_CLASS)]
    lines = itertools.groupby(steps, lambda step: step.source)
    latest = (max(same, key=lambda step: step.arrival_ns or 0) for _, same in lines)
    return CriticalPath(delay_ns, stage["name"], tuple(latest))


def _endpoint(cells: Cells, cell: str) -> str:
    """Yosys may stop at the last of the logic, short of the register that it feeds."""
    readers = defaultdict(list)
    for reader in cells.cells:
        for net in cells.nets(reader, "input"):
            readers[net].append(reader)
    waiting, seen = deque([cell]), {cell}
    while waiting and cells.is_logic(cell := waiting.popleft()):
        fed = {reader for net in cells.nets(cell, "output") for reader in readers[net]} - seen
        waiting += sorted(fed)
        seen |= fed
    return cell


def _stage_between(cells: Cells, starts: Collection[str], end: str | None) -> Netlist | None:
    if end not in cells.fifos:
        return cells.stages.get(end)
    names = cells.fifos[end]["writer"], cells.fifos[end]["reader"]
    stages: list[Netlist] = [stage for stage in cells.stages.values() if stage["name"] in names]
    return max(stages, key=lambda stage: stage["instance"] in starts)


class _Module:
    """The Verilog of the stage that the path runs through."""

    def __init__(self, cells: Cells, stage: Netlist) -> None:
        self._cells, self._stage = cells, stage
        self._trails: dict[str, Sequence[str]] = cells.netlist["sources"][stage["module"]]
        self._lines_before = 0  # Yosys read all the files as one.
        for file in cells.files:
            self._lines = file.read_text().splitlines()
            if file.stem == stage["module"]:
                break
            self._lines_before += len(self._lines)

    def wire_of(self, cell: str) -> str | None:
        """The wire that a piece of a carry chain was made for."""
        line = re.match(r"core\.v:(\d+)", self._cells.cells[cell]["attributes"].get("src", ""))
        index = int(line[1]) - 1 - self._lines_before if line else -1
        definition = 0 <= index < len(self._lines) and _DEFINITION.match(self._lines[index])
        return definition[1] if definition else None

    def inputs_of(self, cell: str) -> set[str]:
        """The signals by which the stage reaches the cell's register, memory or FIFO."""
        instance, signal = self._storage(cell)
        if instance not in self._cells.fifos:
            return {signal}
        channel = self._cells.fifos[instance]["name"]
        ports = [port for port in self._stage["ports"] if port["channel"] == channel]
        return {name for p in ports for name in port_names(p["pin"], p["direction"] == "in")}

    def chain(self, starts: Collection[str], ends: Collection[str]) -> list[str]:
        """The most wires that lead from one of `starts` to one of `ends`."""
        chains: dict[str, list[str]] = {start: [] for start in starts}
        found: list[list[str]] = []
        for target, expression, is_wire in self._assignments():
            reaching = [chains[name] for name in _NAME.findall(expression) if name in chains]
            if reaching and target in ends:
                found += reaching
            elif reaching and is_wire and target not in chains:
                chains[target] = [*max(reaching, key=len), target]
        return max(found, key=len, default=[])

    def _assignments(self) -> Iterator[tuple[str, str, bool]]:
        conditions = ""
        for line in self._lines:
            if definition := _DEFINITION.match(line):
                yield definition[1], definition[2], True
            elif store := re.search(r"(\w+)(\[.*\])? <= (.*)", line):
                yield store[1], f"{conditions} {line[: store.start()]} {store[2]} {store[3]}", False
            else:
                conditions = f"{conditions} {line}" if " if (" in line else ""

    def end(self, cell: str, arrival_ns: float) -> Step:
        instance, signal = self._storage(cell)
        if fifo := self._cells.fifos.get(instance):
            return Step(arrival_ns, f"FIFO {fifo['name']}", "")
        module = self._cells.stages.get(instance, self._stage)["module"]
        return _step(self._cells.netlist["sources"][module].get(signal, ()), arrival_ns)

    def step(self, signal: str, arrival_ns: float | None = None) -> Step:
        return _step(self._trails.get(signal, ()), arrival_ns)

    def _storage(self, cell: str) -> tuple[str, str]:
        return self._cells.storage(cell) or (self._cells.instances.get(cell, ""), "")


def _step(trail: Sequence[str], arrival_ns: float | None) -> Step:
    """A trail is a line and then its callers."""
    source = min(trail, key=lambda line: line.startswith(_HELPERS), default="")
    file, _, number = source.rpartition(":")
    return Step(arrival_ns, source, linecache.getline(str(HLS / file), int(number or 0)).strip())
