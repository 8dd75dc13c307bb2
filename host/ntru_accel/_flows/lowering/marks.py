"""Demands the pragmas that make Vitis build what the lowering builds.

The lowering follows every call, unrolls every loop and keeps every array in registers. Vitis does
so only where NTRU_INLINE, NTRU_UNROLL and NTRU_REGISTERS say. lower/ports.hpp makes them calls.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection

from .debug_info import DebugInfo
from .function import TextBlock, location
from .memory import Choice, Object, Pointer, Value
from .refusal import Refusal

_INLINE = "call void @ntru_mark_inline("
_UNROLL = "call void @ntru_mark_unroll("
_DECLARATION = re.compile(r"#dbg_declare\(ptr (%\d+), !(\d+),.*(!\d+)\)")
_TARGET = re.compile(r"label %(\d+)")


class Marks:
    """A missing mark is refused last, since the code around it may have to change anyway."""

    def __init__(self, debug: DebugInfo, port_types: list[str]) -> None:
        self._debug = debug
        self._packed = debug.payloads(port_types)  # A stream packs the arrays of its payload.
        self._missing: list[Refusal] = []
        self._variables: list[tuple[Pointer, str]] = []
        self._marked: set[tuple[Object, int, int]] = set()
        self.externals: dict[str, Callable[..., Value]] = {
            "@ntru_mark_registers": self._mark_array,
            "@ntru_declare": lambda variable, node: self.declare(variable, f"!{node}"),
        }

    def read(self, head: str, blocks: list[TextBlock]) -> None:
        """Check a function and its loops, and leave only the marks that must run."""
        subprogram = location(head)
        if self._debug.is_kernel_code(subprogram):
            self._check_inline(subprogram, blocks)
            self._check_loops(blocks)
            for block in blocks:
                block.lines = [new for line in block.lines for new in self._rewrite(line)]

    def declare(self, variable: Pointer, node: str) -> None:
        """`node` is that of a variable or of its type."""
        self._variables.append((variable, node))

    def check(self) -> None:
        if self._missing:
            raise self._missing[0]
        for variable, node in self._variables:
            for name, offset, size, declaration in self._debug.arrays(node, self._packed):
                if (variable.target, variable.offset + offset, size) not in self._marked:
                    raise Refusal(f"an array without NTRU_REGISTERS, '{name}'", [declaration])

    def _check_inline(self, subprogram: str, blocks: list[TextBlock]) -> None:
        marks = [line for block in blocks for line in block.lines if line.startswith(_INLINE)]
        if not any(self._debug.is_outermost(location(line), subprogram) for line in marks):
            self._missing.append(Refusal("a function without NTRU_INLINE", [subprogram]))

    def _check_loops(self, blocks: list[TextBlock]) -> None:
        loops = _loops(blocks)
        unrolled = {
            max((loop for loop in loops if index in loop), key=lambda loop: loop[0], default=None)
            for index, block in enumerate(blocks)
            if any(line.startswith(_UNROLL) for line in block.lines)
        }
        for loop in loops:
            if loop not in unrolled:
                start = self._debug.loop_start(blocks[loop[-1]].lines[-1])
                self._missing.append(Refusal("a loop without NTRU_UNROLL", [start]))

    def _rewrite(self, line: str) -> Collection[str]:
        if line.startswith((_INLINE, _UNROLL)):
            return ()
        found = _DECLARATION.match(line)
        if found and self._debug.arrays(f"!{found[2]}", self._packed):
            return line, f"call void @ntru_declare(ptr {found[1]}, i32 {found[2]}), !dbg {found[3]}"
        return (line,)

    def _mark_array(self, array: Pointer | Choice, size: Value) -> None:
        if isinstance(array, Pointer):
            self._marked.add((array.target, array.offset, size))


def _loops(blocks: list[TextBlock]) -> list[range]:
    """The blocks of each loop of the source. clang's own, over an array's elements, have a phi."""
    places = {block.label: index for index, block in enumerate(blocks)}
    last_jump_back = {
        places[label]: index
        for index, block in enumerate(blocks)
        for label in _TARGET.findall(block.lines[-1])
        if places[label] <= index and " = phi ptr " not in blocks[places[label]].lines[0]
    }
    return [range(first, last + 1) for first, last in last_jump_back.items()]
