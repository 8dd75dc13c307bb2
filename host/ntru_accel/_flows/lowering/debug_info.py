"""What DWARF metadata knows and LLVM types do not: names, exact widths and source lines."""

from __future__ import annotations

import functools
import itertools
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ..._support.paths import HLS
from .function import location
from .refusal import Refusal

_NODE = re.compile(r"^(!\d+) = (?:distinct )?!(.*)$", re.MULTILINE)
_ATTRIBUTE = re.compile(r'(\w+): ("[^"]*"|[^,)]*)')
_TRANSPARENT = ("DW_TAG_typedef", "DW_TAG_const_type", "DW_TAG_reference_type")
_LIBRARY_FILES = ("ap_int.h", "ports.hpp")


class Piece(NamedTuple):
    """A scalar in memory. Only its low `used` bits can be set."""

    offset: int
    stored: int
    used: int


@dataclass(frozen=True)
class Field:
    """One C++ integer, enum or ap_uint within an object."""

    name: str  # As in `lanes[3].value`; empty if it is the whole object.
    pieces: tuple[Piece, ...]
    declaration: str

    @property
    def width(self) -> int:
        return sum(piece.used for piece in self.pieces)


class Array(NamedTuple):
    """Within an object, in bytes."""

    name: str
    offset: int
    size: int
    declaration: str


class DebugInfo:
    def __init__(self, text: str) -> None:
        self._texts: dict[str, str] = dict(_NODE.findall(text))
        self._node = functools.cache(self._parse)
        self.arrays = functools.cache(lambda key, packed: list(self._arrays_in(key, packed)))

    def _parse(self, key: str) -> dict[str, str]:
        return {name: value.strip('"') for name, value in _ATTRIBUTE.findall(self._texts[key])}

    def _list(self, key: str | None) -> list[str]:
        return re.findall(r"!\d+", self._texts[key]) if key else []

    def _resolve(self, key: str) -> str:
        while self._node(key).get("tag") in _TRANSPARENT:
            key = self._node(key)["baseType"]
        return key

    def parameter_types(self, subprogram: str) -> list[str]:
        """Of a function that returns nothing, without references."""
        signature = self._node(self._node(subprogram)["type"])
        return [self._resolve(key) for key in self._list(signature["types"])]

    def template(self, key: str) -> tuple[str, list[str]]:
        """A class's bare name, and its arguments: nodes for types and digits for values."""
        node = self._node(key)
        arguments = map(self._node, self._list(node.get("templateParams")))
        return node.get("name", "").partition("<")[0], [
            argument.get("value", argument.get("type", "")).split(" ")[-1] for argument in arguments
        ]

    def fields(self, key: str) -> list[Field]:
        """In the order of declaration."""
        return list(self._fields(self._resolve(key), "", 0, key))

    def _fields(self, key: str, name: str, offset: int, declaration: str) -> Iterator[Field]:
        node = self._node(key)
        tag, size = node.get("tag"), int(node.get("size", 0))
        if tag in ("DW_TAG_typedef", "DW_TAG_const_type"):
            yield from self._fields(node["baseType"], name, offset, declaration)
        elif tag == "DW_TAG_array_type":
            counts = [int(self._node(key)["count"]) for key in self._list(node["elements"])]
            for position, index in enumerate(itertools.product(*map(range, counts))):
                start = offset + position * size // 8 // math.prod(counts)
                element = name + "".join(f"[{i}]" for i in index)
                yield from self._fields(node["baseType"], element, start, declaration)
        elif node.get("name", "").startswith("ap_uint<"):
            width, limb = int(self.template(key)[1][0]), min(size, 64)
            pieces = [
                Piece(offset + low // 8, limb, min(width - low, limb))
                for low in range(0, width, limb)
            ]
            yield Field(name, tuple(pieces), declaration)
        elif tag in ("DW_TAG_structure_type", "DW_TAG_class_type"):
            yield from self._members(node, name, offset)
        else:
            yield Field(name, (Piece(offset, size, self._width(node, declaration)),), declaration)

    def _members(self, owner: dict[str, str], name: str, offset: int) -> Iterator[Field]:
        for key in self._list(owner.get("elements")):
            member = self._node(key)
            tag, flags = member.get("tag"), member.get("flags", "")
            if "BitField" in flags or "Virtual" in flags:
                raise Refusal("a bit-field or virtual base in a register or payload", [key])
            if tag in ("DW_TAG_member", "DW_TAG_inheritance") and "StaticMember" not in flags:
                path = ".".join(filter(None, (name, member.get("name"))))
                start = offset + int(member.get("offset", 0)) // 8
                yield from self._fields(member["baseType"], path, start, key)

    def _width(self, node: dict[str, str], declaration: str) -> int:
        encoding = node.get("encoding", "")
        if node.get("tag") == "DW_TAG_enumeration_type":
            values = [int(self._node(key)["value"]) for key in self._list(node.get("elements"))]
            if values and min(values) >= 0:
                return max(max(values).bit_length(), 1)
        elif "float" in encoding:
            raise Refusal("floating point", [declaration])
        elif not encoding:
            kind = node.get("tag", "").removeprefix("DW_TAG_").removesuffix("_type")
            raise Refusal(f"a {kind} type in a register or payload", [declaration])
        return 1 if encoding == "DW_ATE_boolean" else int(node["size"])

    def payloads(self, port_types: list[str]) -> frozenset[str]:
        templates = map(self.template, port_types)
        return frozenset(
            self._resolve(arguments[0]) for name, arguments in templates if name in ("In", "Out")
        )

    def _arrays_in(self, key: str, packed: frozenset[str]) -> Iterator[Array]:
        """Those that a variable or type holds itself, outside ap_uint and the `packed` types."""
        node = self._node(key)
        tag, name = node.get("tag", "variable"), node.get("name", "")
        if key in packed or name.startswith("ap_uint<") or "StaticMember" in node.get("flags", ""):
            return
        if tag in ("DW_TAG_structure_type", "DW_TAG_class_type"):
            for member in self._list(node.get("elements")):
                if self._node(member).get("tag") in ("DW_TAG_member", "DW_TAG_inheritance"):
                    yield from self.arrays(member, packed)
        elif tag == "DW_TAG_array_type":
            size = int(node.get("size", 0)) // 8
            yield Array("", 0, size, "")
            inner = [array for array in self.arrays(node["baseType"], packed) if array.name]
            stride = int(self._node(self._resolve(node["baseType"])).get("size", 0)) // 8
            for start in range(0, size, stride) if inner else ():
                yield from (array._replace(offset=start + array.offset) for array in inner)
        elif tag in ("DW_TAG_typedef", "DW_TAG_const_type"):
            yield from self.arrays(node["baseType"], packed)
        elif tag in ("DW_TAG_member", "DW_TAG_inheritance", "variable"):
            start = int(node.get("offset", 0)) // 8
            inner_type = node.get("baseType") or node.get("type")
            for label, at, size, place in self.arrays(inner_type, packed) if inner_type else ():
                yield Array(label or name, start + at, size, place or key)

    def is_kernel_code(self, subprogram: str) -> bool:
        """Whether a function has a body that the kernel's author wrote."""
        node = self._node(subprogram)
        generated = "Artificial" in node.get("flags", "")
        return not generated and bool(self._kernel_file(node))

    def is_outermost(self, place: str, subprogram: str) -> bool:
        """Whether a statement stands directly in a function's body."""
        scope = self._node(place)["scope"]
        return scope == subprogram or self._node(scope).get("scope") == subprogram

    def loop_start(self, jump: str) -> str:
        """The place of the loop that an instruction closes."""
        loop = re.search(r"!llvm.loop (!\d+)", jump)
        return self._list(loop[1])[1] if loop else location(jump)

    def _kernel_file(self, node: dict[str, str]) -> str:
        while "file" not in node and "scope" in node:
            node = self._node(node["scope"])
        return _kernel_path(self._node(node["file"])["filename"]) if "file" in node else ""

    def places(self, trail: Sequence[str]) -> list[str]:
        """The lines on a trail that are in the kernel's own files."""
        places: dict[str, None] = {}
        for node in map(self._node, filter(None, trail)):
            if node.get("line", "0") != "0" and (file := self._kernel_file(node)):
                places[f"{file}:{node['line']}"] = None
        return list(places)


@functools.cache
def _kernel_path(filename: str) -> str:
    """From hls/, or else the bare name. Empty for a file that only stands in for Vitis."""
    path, root = Path("/", filename).resolve(), HLS.resolve()
    if path.name in _LIBRARY_FILES:
        return ""
    return path.relative_to(root).as_posix() if path.is_relative_to(root) else path.name
