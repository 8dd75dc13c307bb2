"""What the host knows of every engine. docs/kernels.md shows how to add one."""

from __future__ import annotations

import abc
import dataclasses
import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, TypeAlias, TypeVar

from .._operations import model
from .._operations.operation import Host, Operation, Results, follow
from .._operations.product import Product, hardest_product
from .._support.errors import InvalidInput
from . import protocol
from .boards import MAX_UNITS, Area
from .calls import Batch
from .counting import ceil_div

Choices: TypeAlias = "Sequence[int] | Sequence[str]"
_Kind = TypeVar("_Kind", bound="Engine")


def setting(
    choices: Choices,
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


def describe_choices(choices: Choices) -> str:
    if isinstance(choices, range):
        return f"a whole number from {choices[0]} to {choices[-1]}"
    return "one of " + ", ".join(str(choice).lower() for choice in choices)


class Rating(NamedTuple):
    """What each further item of a long batch costs one compute unit. Origin: model."""

    clocks: float
    floor: int
    """The fewest clocks in which the engine's arithmetic could do it."""
    bytes_in: int
    bytes_out: int
    whole: bool = False
    """Whether it is a scheme's operation that needs no step of the host's between its products."""


@dataclass(frozen=True, kw_only=True)
class Engine(abc.ABC):
    """A design point: the settings of one kind of kernel, and all that follows from them."""

    name: ClassVar[str]
    """As overlay files give it, and as its namespace in C++."""
    folder: ClassVar[str] = "shell"
    """In hls/. It holds the engine's graph.hpp, and its protocol.hpp."""
    wire: ClassVar[protocol.WireFormat]
    """From its own folder and those of its base classes."""
    operations_at_once: ClassVar[int] = 512
    """How many a scheme should hand to each unit together."""

    bus_bits: int = setting((64, 128, 256, 512), 128, tag="-bus{}")
    coefficient_bits: int = setting(range(2, protocol.SLOT_BITS + 1), 11, tag="-bits{}")
    compute_units: int = setting(range(1, MAX_UNITS + 1), 1, tag="-cu{}")

    # No settings: the driver learns them when it loads a build.
    protocol_version: int = protocol.VERSION
    packs: bool = True
    """Whether coefficients cross the bus in fewer than 16 bits."""

    def __init_subclass__(cls) -> None:
        """Read its wire format. Refuse a setting with no identity slot: no load could check it."""
        folders = (vars(kind).get("folder") for kind in reversed(cls.__mro__))
        cls.wire = protocol.WireFormat(*filter(None, folders))
        places = cls.wire.enums["identity"]
        used = {places[slot] for slot in ("magic_number", "protocol_version", "engine")}
        for key, slot in cls.identity_slots().items():
            if slot not in places or places[slot] in used:
                raise TypeError(
                    f"the setting {key} of {cls.__name__} needs an identity slot of its own: "
                    f"add one to hls/{cls.folder}/protocol.hpp"
                )
            used.add(places[slot])

    def __post_init__(self) -> None:
        for key, choices in self.choices().items():
            value = getattr(self, key)
            if type(value) is not type(choices[0]) or value not in choices:
                raise InvalidInput(f"{key} must be {describe_choices(choices)}, not {value!r}")

    @classmethod
    @functools.cache  # A sweep makes thousands of design points.
    def choices(cls) -> dict[str, Choices]:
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

    def as_built(self: _Kind, protocol_version: int) -> _Kind:
        """What a build of this overlay holds, if it speaks that protocol."""
        packs = protocol_version >= protocol.PACKING_VERSION
        return dataclasses.replace(self, protocol_version=protocol_version, packs=packs)

    def identity(self) -> dict[str, int | str]:
        """What this design answers to an identify command, by slot."""
        answer = {slot: getattr(self, key) for key, slot in self.identity_slots().items()}
        return {"protocol_version": self.protocol_version, "engine": self.name, **answer}

    @property
    def graph(self) -> str:
        return f"{self.folder}/graph.hpp"

    @property
    def largest_n(self) -> int:
        return int(self.identity()["max_n"])

    @property
    def constant_time(self) -> bool:
        """Whether the clocks of a product depend only on N and the weights."""
        return True

    @property
    def slots(self) -> int:
        """Coefficients in a bus word."""
        return self.bus_bits // protocol.SLOT_BITS

    def words(self, coefficients: int) -> int:
        return ceil_div(coefficients, self.slots)

    def limit(self, operation: Operation) -> str | None:
        """Name what keeps it from running an operation, whole or by its products."""
        if not isinstance(operation, Product) and self.takes(operation):
            return None
        return self.product_limit(hardest_product(operation))

    def takes(self, operation: Operation) -> bool:
        """Whether it runs the operation whole."""
        return isinstance(operation, Product) and self.product_limit(operation) is None

    def changes_for(self, operation: Operation) -> dict[str, int | str]:
        """The settings with which an engine like this might take the operation whole."""
        return {}

    def check_host(self, operation: Operation, host: Host) -> None:
        """Raise if `batch` would work on secrets in a way that `host` does not allow."""
        return

    def rate(self, operation: Operation) -> Rating:
        """Rate a sample within its limits, which has its coins and at least two rows."""
        ratings = map(self.rate_product, modelled(operation)[1])
        clocks, floors, bytes_in, bytes_out, _ = zip(*ratings, strict=True)
        return Rating(sum(clocks), sum(floors), sum(bytes_in), sum(bytes_out))

    @abc.abstractmethod
    def latency(self, operation: Operation) -> float:
        """The modelled clocks for one item alone, with its key. The sample is as for `rate`."""

    @abc.abstractmethod
    def product_limit(self, product: Product) -> str | None:
        """Such as "takes N up to 1499, not 2000"."""

    @abc.abstractmethod
    def rate_product(self, product: Product) -> Rating: ...

    @abc.abstractmethod
    def batch(self, operation: Operation) -> Batch:
        """The calls for an operation. Raise `Unsupported` unless it takes it whole."""

    @abc.abstractmethod
    def examples(self) -> Iterator[Operation]:
        """Small, seeded operations of each kind that it takes, for the bench of a Vitis build."""

    @abc.abstractmethod
    def floor(self, n: int, weights: Sequence[int]) -> int:
        """The fewest clocks in which its arithmetic could do one product."""

    @abc.abstractmethod
    def cpp_design(self) -> str:
        """The engine's `Design` with its template arguments, within namespace ntru."""

    @classmethod
    @abc.abstractmethod
    def sweep_axes(cls, n: int, q: int) -> dict[str, Choices]:
        """The values of each key that are worth trying for this ring. An empty list opts out."""

    @abc.abstractmethod
    def area_parts(self, family: str) -> dict[str, Area]:
        """The area model: what each part of one unit takes, counted from the source.

        _flows/area_model.py scales each part's LUTs and flip-flops to fit what Yosys measured.
        """


@functools.lru_cache(maxsize=8)  # A sweep rates one sample on every design point.
def modelled(sample: Operation) -> tuple[Results, list[Product]]:
    """The NumPy model's results, and the products that it took. The sample must be no secret."""
    products = []

    def multiply(product: Operation) -> Results:
        assert isinstance(product, Product)
        products.append(product)
        return (model.evaluate(product),)

    return follow(sample.recipe(Host.NUMPY), multiply), products
