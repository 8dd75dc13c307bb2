"""Target `rtl`: the lowered kernel in Verilator."""

from __future__ import annotations

import os
from pathlib import Path

from .._errors import InvalidInput
from .._overlay import Overlay
from .simulator import Simulator


class RtlSimulator(Simulator):
    origin = "rtl"

    def __init__(
        self, *, stalls: float = 0.0, seed: int = 0, waveform: str | os.PathLike[str] | None = None
    ) -> None:
        super().__init__(stalls=stalls, seed=seed)
        if waveform is not None:
            if not isinstance(waveform, str | os.PathLike):
                raise InvalidInput(f"waveform must be a path, not {type(waveform).__name__}")
            self.waveform = Path(waveform).absolute()
            if self.waveform.is_dir() or not os.access(self.waveform.parent, os.W_OK):
                raise InvalidInput(f"cannot write a waveform to {self.waveform}")

    def _build(self, overlay: Overlay) -> Path:
        from .._flows import verilator  # The lowering is large, and only this target needs it.

        return verilator.build(overlay, waveform=self.waveform is not None)
