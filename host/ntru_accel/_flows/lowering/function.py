"""A function's control-flow graph, with its instructions still as text."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, field

_LOCATION = re.compile(r"!dbg (!\d+)")
_SPILL = re.compile(r"store (\w+) (%\d+), ptr (%\d+),")
_LOAD = re.compile(r"(%\d+) = load (\w+), ptr (%\d+),")
_LOCAL = re.compile(r"%\d+\b")


@dataclass
class TextBlock:
    label: str
    lines: list[str] = field(default_factory=list)  # The last one ends the block.

    @property
    def is_impossible(self) -> bool:
        """Whether it only marks undefined behaviour, as after a switch that covers its enum."""
        return all(line.startswith(("unreachable", "call void @llvm.trap")) for line in self.lines)


def location(line: str) -> str:
    found = _LOCATION.search(line)
    return found[1] if found else ""


def parameters(head: str) -> list[str]:
    return re.findall(r"(%\d+)(?=[,)])", head)


def split_blocks(head: str, body: str) -> list[TextBlock]:
    """In clang's order, which is the source's: only a loop jumps backwards."""
    blocks = [TextBlock(str(len(parameters(head))))]
    body = re.sub(r"\n +(?=i\d+ -?\w+, label|\])", " ", body)  # A switch has a line for each case.
    for line in body.splitlines():
        if line.startswith(" "):
            blocks[-1].lines.append(line.strip())
        elif line:
            blocks.append(TextBlock(line.partition(":")[0]))
    return blocks


def simplify(head: str, blocks: list[TextBlock]) -> None:
    # Only a declaration in a loop matters: it forgets the value of the last round.
    blocks[0].lines = [line for line in blocks[0].lines if "#dbg_" not in line]
    _forward_parameters(blocks, parameters(head))


def _forward_parameters(blocks: list[TextBlock], names: list[str]) -> None:
    """Bypass the stack slot of each parameter that is only read. That halves the work."""
    lines = [line for block in blocks for line in block.lines]
    loads = [load for load in map(_LOAD.match, lines) if load]
    uses = Counter(name for line in lines if not _LOAD.match(line) for name in _LOCAL.findall(line))
    slots = {}
    for spill in filter(None, map(_SPILL.match, blocks[0].lines)):
        kind, name, slot = spill.groups()
        if (
            name in names
            and uses[slot] == 2  # Its allocation and this store.
            and any(line.startswith(f"{slot} = alloca {kind},") for line in blocks[0].lines)
            and all(load[2] == kind for load in loads if load[3] == slot)
        ):
            slots[slot] = name
    aliases = {load[1]: slots[load[3]] for load in loads if load[3] in slots}
    for block in blocks:
        block.lines = [
            _LOCAL.sub(lambda name: aliases.get(name[0], name[0]), line)
            for line in block.lines
            if slots.keys().isdisjoint(_LOCAL.findall(line))
        ]


def join_points(successors: list[list[int]], exits: list[int]) -> list[int | None]:
    """The immediate post-dominator of each block: where all paths from it meet again."""
    count = len(successors)
    everything = (1 << count) - 1
    after = [1 << block if block in exits else everything for block in range(count)]
    changed = True
    while changed:
        changed = False
        for block in reversed(range(count)):
            if block not in exits:
                common = everything
                for successor in successors[block]:
                    common &= after[successor]
                changed |= after[block] != common | 1 << block
                after[block] = common | 1 << block
    by_set = {blocks: block for block, blocks in enumerate(after)}
    return [by_set.get(after[block] & ~(1 << block)) for block in range(count)]
