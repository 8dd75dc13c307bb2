"""What the benches run: the engine's example calls, with the model's results."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._hardware import Overlay, engine_of, protocol
from .._hardware.calls import Call, Words
from .._hardware.engine import modelled


class Case(NamedTuple):
    commands: Words
    results: Words
    masks: Words  # The bits of `results` that count.
    clock_bound: int = 0  # As a Call has it.

    def text(self) -> str:
        """As hls/shell/tops/bench.hpp reads it from calls.txt."""
        limbs = np.concatenate([self.commands, self.results, self.masks]).view(np.uint64)
        words = (" ".join(f"{limb:x}" for limb in word) for word in limbs.tolist())
        return "\n".join([f"{len(self.commands):x} {len(self.results):x}", *words, ""])


def bench_cases(overlay: Overlay) -> list[Case]:
    """The second is refused, to show that the next one is not disturbed."""
    engine = engine_of(overlay)

    def case(call: Call, results: Words, masks: Words, status: str = "ok") -> Case:
        code = protocol.STATUSES[status]
        last = protocol.SHELL.word(engine.slots, status_magic=protocol.MAGIC, status_code=code)
        return Case(
            call.commands,
            np.vstack([results.reshape(-1, engine.slots), last]),
            np.vstack([masks.reshape(-1, engine.slots), np.full_like(last, 0xFFFF)]),
            call.clock_bound,
        )

    cases = []
    for example in engine.examples():
        batch, (results, _) = engine.batch(example), modelled(example)
        cases.append(case(batch.call(slice(0, batch.count)), *batch.answer(results)))
    padding = np.zeros_like(cases[0].results[:-1])
    truncated = Call(cases[0].commands[:-1], len(cases[0].results), cases[0].clock_bound)
    cases.insert(1, case(truncated, padding, padding, "truncated"))
    return cases
