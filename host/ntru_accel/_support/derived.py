"""What an immutable object works out when it is first needed."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

_Value = TypeVar("_Value")


class derived(cached_property[_Value]):  # noqa: N801
    """A `cached_property` with no lock, as from Python 3.12. Threads may each compute the value.

    Before that, all objects of a class share one lock, which a forked child can inherit held.
    """

    def __init__(self, compute: Callable[[Any], _Value]) -> None:
        super().__init__(compute)
        self.lock = contextlib.nullcontext()
