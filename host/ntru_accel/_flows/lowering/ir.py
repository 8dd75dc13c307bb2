"""The text of an LLVM module: its types, constants and function bodies, for wasm32."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cache, cached_property

from .refusal import Refusal

POINTER = 0  # Stands where an integer has its width.

_NAME = r'(?:"[^"]*"|[-\w.$]+)'
_TOKEN = re.compile(rf'c"[^"]*"|[%@!#]?{_NAME}|<\{{|\}}>|\S')
_DEFINITION = re.compile(rf"^([%@]{_NAME}) = (.*)$", re.MULTILINE)
_FUNCTION = re.compile(rf"^define [^@\n]*(@{_NAME})(\(.*)\{{\n((?:.*\n)*?)\}}$", re.MULTILINE)
_HINTS = ("noundef", "nonnull", "zeroext", "signext", "noalias", "returned")
_FLOATS = ("half", "bfloat", "float", "double", "fp128")


@dataclass(frozen=True, eq=False)
class Type:
    """A scalar of `width` bits, an array of `count` times `element`, or a struct of `members`."""

    size: int
    align: int
    width: int | None = None
    element: Type | None = None
    count: int = 0
    members: tuple[tuple[int, Type], ...] = ()

    @cached_property
    def scalars(self) -> dict[int, int]:
        """The width of the scalar at each byte offset, in rising order."""
        if self.width is not None:
            return {0: self.width}
        parts = self.members
        if self.element:
            parts = tuple((i * self.element.size, self.element) for i in range(self.count))
        return {start + at: width for start, part in parts for at, width in part.scalars.items()}


def scalar_size(width: int) -> int:
    return 4 if width == POINTER else (width + 7) // 8


def _struct(parts: list[Type], packed: bool) -> Type:
    size, align, members = 0, 1, []
    for part in parts:
        if not packed:
            size += -size % part.align
            align = max(align, part.align)
        members.append((size, part))
        size += part.size
    return Type(size + -size % align, align, members=tuple(members))


class Module:
    def __init__(self, text: str) -> None:
        self.definitions: dict[str, str] = dict(_DEFINITION.findall(text))  # Types and globals.
        self.functions = {name: (head, body) for name, head, body in _FUNCTION.findall(text)}
        self.named_type = cache(self._parse_type)

    def _parse_type(self, name: str) -> Type:
        if name in self.definitions:
            reader = Reader(self, self.definitions[name])
            reader.expect("type")
            return reader.type()
        if name == "ptr" or re.fullmatch(r"i\d+", name):
            width = POINTER if name == "ptr" else int(name[1:])
            return Type(scalar_size(width), scalar_size(width), width)
        raise Refusal("floating point" if name in _FLOATS else f"the LLVM type '{name}'")


class Reader:
    """Takes the tokens of one line from the left."""

    def __init__(self, module: Module, line: str) -> None:
        self._module = module
        self._tokens: list[str] = _TOKEN.findall(line)[::-1]

    def peek(self) -> str:
        return self._tokens[-1] if self._tokens else ""

    def take(self) -> str:
        if not self._tokens:
            raise Refusal("LLVM IR of an unknown form")
        return self._tokens.pop()

    def accept(self, *tokens: str) -> bool:
        found = self.peek() in tokens
        if found:
            self.take()
        return found

    def skip(self, *tokens: str) -> None:
        while self.accept(*tokens):
            pass

    def expect(self, token: str) -> None:
        if not self.accept(token):
            raise Refusal(f"LLVM IR with '{self.peek()}' in place of '{token}'")

    def has_operand(self) -> bool:
        """Step over a comma, unless only metadata follows it."""
        return self.accept(",") and not self.peek().startswith("!")

    def type(self) -> Type:
        token = self.take()
        if token == "[":
            count = int(self.take())
            self.expect("x")
            element = self.type()
            self.expect("]")
            return Type(count * element.size, element.align, element=element, count=count)
        if token in ("{", "<{"):
            parts = []
            while not self.accept("}", "}>"):
                parts.append(self.type())
                self.accept(",")
            return _struct(parts, packed=token == "<{")
        return self._module.named_type(token)

    def width(self) -> int:
        """A type that must be a scalar."""
        width = self.type().width
        if width is None:
            raise Refusal("a struct held in an LLVM register, such as a pointer to a member")
        return width

    def attributes(self) -> Type | None:
        """Step over a parameter's attributes. Returns the type of one that is passed as a copy."""
        copied = None
        while True:
            self.skip(*_HINTS, "dead_on_unwind", "writable")
            if self.accept("align"):
                self.take()
            elif self.peek() in ("byval", "sret", "dereferenceable", "dereferenceable_or_null"):
                name = self.take()
                self.expect("(")
                if name == "byval":
                    copied = self.type()
                while self.take() != ")":
                    pass
            else:
                return copied

    def initialiser(self, of: Type) -> dict[int, int]:
        """The integers of a constant, by byte offset."""
        token = self.take()
        if token in ("undef", "poison"):
            return {}
        if POINTER in of.scalars.values():
            raise Refusal("a constant that holds a pointer, such as a table of virtual functions")
        if token == "zeroinitializer":
            return dict.fromkeys(of.scalars, 0)
        if of.width is not None:
            return {0: literal(token, of.width)}
        if token.startswith('c"'):
            characters = re.findall(r"\\[0-9A-F]{2}|\\\\|.", token[2:-1])
            return {
                offset: int(text[1:], 16) if len(text) == 3 else ord(text[0])
                for offset, text in enumerate(characters)
            }
        starts = [start for start, _ in of.members]
        if of.element:
            starts = [index * of.element.size for index in range(of.count)]
        values: dict[int, int] = {}
        for start in starts:
            values |= {start + at: value for at, value in self.initialiser(self.type()).items()}
            self.accept(",")
        self.take()
        return values


def literal(token: str, width: int) -> int:
    if token in ("true", "false"):
        return int(token == "true")
    if not re.fullmatch(r"-?\d+", token):
        cast = token in ("ptrtoint", "inttoptr")
        raise Refusal("a pointer cast" if cast else f"the LLVM constant '{token}'")
    return int(token) % (1 << width)
