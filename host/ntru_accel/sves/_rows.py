"""The result of `output="array"` where rows differ in length or can fail."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, repr=False, eq=False)
class Rows:
    """A batch of byte strings as arrays. Row i is `data[i, : lengths[i]]`, if `valid[i]`."""

    data: NDArray[np.uint8]
    """Padded with zeros. A row that is not valid is all zeros."""
    lengths: NDArray[np.int32]
    """0 where a row is not valid."""
    valid: NDArray[np.bool_]

    def __len__(self) -> int:
        return len(self.valid)

    def __repr__(self) -> str:
        return f"<sves.Rows count={len(self)} valid={np.count_nonzero(self.valid)}>"
