"""What the host knows of every engine."""

from __future__ import annotations

import abc
import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from .._operations.product import Multiplier, Product
from .._support.errors import InvalidInput
from . import protocol
from .boards import Area
from .calls import Words
from .counting import ceil_div
from .lists import weights_of


def setting(
    choices: Sequence[int] | Sequence[str],
    default: Any = dataclasses.MISSING,
    *,
    tag: str | None = None,
    slot: str | None = None,
) -> Any:
    """Declare a key of the overlay file and its valid values.

    `tag` formats the value as part of a swept point's name; by default it follows the key.
    `slot` names the identity slot that reports the value, if that is not named as the key is.
    """
    return dataclasses.field(
        default=default, metadata={"choices": choices, "tag": tag, "slot": slot}
    )


def describe_choices(choices: Sequence[int] | Sequence[str]) -> str:
    if isinstance(choices, range):
        return f"a whole number from {choices[0]} to {choices[-1]}"
    return "one of " + ", ".join(str(choice).lower() for choice in choices)


@dataclass(frozen=True, kw_only=True)
class Engine(abc.ABC):
    """A design point: the settings of one kind of kernel, and all that follows from them."""

    name: ClassVar[str]
    operations_at_once: ClassVar[int] = 512
    """How many a scheme should hand to each unit together."""

    bus_bits: int = setting((64, 128, 256, 512), 128, tag="-bus{}")
    coefficient_bits: int = setting(range(2, protocol.SLOT_BITS + 1), 11, tag="-bits{}")
    compute_units: int = setting(range(1, 17), 1, tag="-cu{}")

    def __init_subclass__(cls) -> None:
        """Refuse a setting that has no identity slot of its own, since no load could check it."""
        free = set(protocol.IDENTITY_SLOTS) - {"magic_number", "protocol_version", "engine"}
        for key, slot in cls.identity_slots().items():
            if slot not in free:
                raise TypeError(
                    f"the setting {key} of {cls.__name__} needs an identity slot of its own: "
                    "add one to hls/shell/protocol.hpp"
                )
            free.remove(slot)

    @property
    def constant_time(self) -> bool:
        """Whether the clocks of a product depend only on N and the weights."""
        return True

    def __post_init__(self) -> None:
        for key, choices in self.choices().items():
            value = getattr(self, key)
            if type(value) is not type(choices[0]) or value not in choices:
                raise InvalidInput(f"{key} must be {describe_choices(choices)}, not {value!r}")

    @classmethod
    def choices(cls) -> dict[str, Sequence[int] | Sequence[str]]:
        fields = dataclasses.fields(cls)
        return {field.name: field.metadata["choices"] for field in fields if field.metadata}

    def settings(self) -> dict[str, int | str]:
        """The design point, as a file would give it."""
        return {"engine": self.name, **{key: getattr(self, key) for key in self.choices()}}

    @classmethod
    def identity_slots(cls) -> dict[str, str]:
        """The slot of each key that shapes the kernel. A unit cannot tell how many there are."""
        declared: dict[str, Any] = {}
        for kind in reversed(cls.__mro__):  # While it is being defined, `cls` is no dataclass yet.
            declared |= {**vars(kind), **vars(kind).get("__dataclass_fields__", {})}
        return {
            key: field.metadata["slot"] or key
            for key, field in declared.items()
            if isinstance(field, dataclasses.Field) and field.metadata and key != "compute_units"
        }

    def identity(self) -> dict[str, int | str]:
        """What this design answers to an identify command. Unused slots hold zero."""
        answer = {slot: getattr(self, key) for key, slot in self.identity_slots().items()}
        answer |= {"protocol_version": protocol.VERSION, "engine": self.name}
        return {key: answer.get(key, 0) for key in protocol.IDENTITY_SLOTS if key != "magic_number"}

    @property
    def slots(self) -> int:
        """Coefficients in a bus word."""
        return self.bus_bits // protocol.SLOT_BITS

    def words(self, coefficients: int) -> int:
        return ceil_div(coefficients, self.slots)

    def takes(self, opcode: str, n: int) -> bool:
        """Whether it runs a scheme's own command in that ring."""
        return False

    def limit_exceeded(self, n: int, q: int, r: Multiplier) -> str | None:
        """Name the limit that keeps this overlay from such a product, if there is one."""
        if q > 1 << self.coefficient_bits:
            return f"takes q up to {1 << self.coefficient_bits}, not {q}"
        weights = self.weights_of(r, q)
        if weights is None:
            return "takes a ternary or product-form r, not a dense one"
        return self.shape_exceeded(n, weights)

    def weights_of(self, r: Multiplier, q: int) -> tuple[int, ...] | None:
        """The weights that its limits and clocks follow, or None if it cannot take this `r`."""
        return weights_of(r, q)

    @abc.abstractmethod
    def shape_exceeded(self, n: int, weights: Sequence[int]) -> str | None: ...

    @abc.abstractmethod
    def floor(self, n: int, weights: Sequence[int]) -> int: ...

    @abc.abstractmethod
    def clock_bound(self, n: int, weights: Sequence[int]) -> int:
        """More clocks than one operation can take, with its input and output."""

    @abc.abstractmethod
    def encode(self, product: Product) -> Words: ...

    @abc.abstractmethod
    def cpp_design(self) -> str:
        """The engine's `Design` with its template arguments, within namespace ntru."""

    # What `explore` asks of an engine.

    @classmethod
    @abc.abstractmethod
    def sweep_axes(cls, n: int, q: int) -> dict[str, Sequence[int] | Sequence[str]]:
        """The values of each key that are worth trying for this ring."""

    @abc.abstractmethod
    def steady_clocks(self, n: int, weights: Sequence[int], key_per_operation: bool) -> float:
        """The cycle model: one unit's mean clocks for each further r*h + add of a long batch."""

    @abc.abstractmethod
    def area_parts(self, family: str) -> dict[str, Area]:
        """The area model: what each part of one unit takes, counted from the source.

        _flows/area_model.py scales each part's LUTs and flip-flops to fit what Yosys measured.
        """
