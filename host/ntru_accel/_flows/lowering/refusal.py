"""How the lowering says no."""

from __future__ import annotations

from collections.abc import Sequence


class Refusal(Exception):
    """A construct outside the subset. It reaches the user as a BuildError.

    `trail` holds metadata nodes that give a file and a line, innermost first.
    """

    def __init__(self, construct: str, trail: Sequence[str] = ()) -> None:
        super().__init__(construct)
        self.trail = list(trail)
