"""Trains of calls that the emulator runs back to back, as when two programs share a card."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from .._hardware.calls import Call, identify_call

_TRAIN_CLOCKS = 1 << 19  # A train takes no more calls past this, so that replies keep coming.
_MOST_CUT_WORDS = 512  # Enough for a key and an operation, and little beside a long call.


@dataclass(repr=False)
class Train:
    calls: list[Call] = field(default_factory=list)
    callers_places: list[int] = field(default_factory=list)
    """The other calls stand for another program's, and their results are dropped."""


def trains(calls: Iterable[Call], rng: np.random.Generator) -> Iterator[Train]:
    """Each begins and ends with an extra call, so that even a lone call overlaps at both ends."""
    for group in _groups(calls):
        train = Train()
        for call in group:
            if not train.calls or rng.integers(2):
                train.calls.append(_extra_call(call, rng))
            train.callers_places.append(len(train.calls))
            train.calls.append(call)
        train.calls.append(_extra_call(group[-1], rng))
        yield train


def _groups(calls: Iterable[Call]) -> Iterator[list[Call]]:
    group: list[Call] = []
    clocks = 0
    for call in calls:
        group.append(call)
        clocks += call.clock_bound
        if clocks >= _TRAIN_CLOCKS:
            yield group
            group, clocks = [], 0
    if group:
        yield group


def _extra_call(model: Call, rng: np.random.Generator) -> Call:
    """An identify call, or a copy of `model` that may be cut short."""
    if rng.integers(3) == 0:
        return identify_call(model.commands.shape[1])
    words = rng.integers(min(2 * len(model.commands), _MOST_CUT_WORDS) + 1)
    return Call(model.commands[:words], min(model.result_words, _MOST_CUT_WORDS), model.clock_bound)
