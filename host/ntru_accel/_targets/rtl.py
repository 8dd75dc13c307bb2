"""Target `rtl`: the lowered kernel in Verilator."""

from __future__ import annotations

import contextlib
import ctypes
import os
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from .._files import user_path
from .._hardware import Overlay
from .._support.errors import InvalidInput
from .backend import Step
from .simulator import Simulator
from .waveform import Waveform, check_replaceable


class _ThreadsCall(threading.local):
    waveform: Waveform | None = None


class RtlSimulator(Simulator):
    origin = "rtl"

    def __init__(
        self, *, stalls: float = 0.0, seed: int = 0, waveform: str | os.PathLike[str] | None = None
    ) -> None:
        super().__init__(stalls=stalls, seed=seed)
        if not isinstance(waveform, str | os.PathLike | None):
            raise InvalidInput(f"waveform must be a path, not {type(waveform).__name__}")
        self._path = None if waveform is None else user_path(waveform).absolute()
        if self._path is not None:
            check_replaceable(self._path)
        self._call = _ThreadsCall()
        self._unfinished: set[Waveform] = set()

    def load(self, overlay: Overlay, bitstream: Path | None) -> None:
        self._finish_waveforms()  # The next overlay has other signals.
        super().load(overlay, bitstream)

    @contextlib.contextmanager
    def public_call(self) -> Iterator[None]:
        with self._new_waveform() as waveform, self._tracing(waveform):
            yield

    def spanning(self, steps: Iterator[Step]) -> Iterator[Step]:
        with self._new_waveform() as waveform:
            while True:
                with self._tracing(waveform):
                    step = next(steps, None)
                if step is None:
                    return
                yield step

    def close(self) -> None:
        self._finish_waveforms()

    def _build(self, overlay: Overlay) -> Path:
        from .._flows import verilator  # The lowering is large, and only this target needs it.

        return verilator.build(overlay, waveform=self._path is not None)

    def _entry(self, library: ctypes.CDLL) -> Callable[[Any], object]:
        untraced = super()._entry(library)

        def run(call: Any) -> None:
            if self._call.waveform is None:
                untraced(call)
                return
            with self._call.waveform.appending() as trace:
                library.ntru_run_traced(call, ctypes.byref(trace))

        return run

    @contextlib.contextmanager
    def _new_waveform(self) -> Iterator[Waveform | None]:
        """It is kept if the call fails, which is when it is most wanted, but not if cut short."""
        if self._path is None:
            yield None
            return
        waveform = Waveform(self._path)
        self._unfinished.add(waveform)
        try:
            yield waveform
        except (KeyboardInterrupt, SystemExit):
            waveform.discard()
            raise
        finally:
            self._unfinished.discard(waveform)
            waveform.finish()

    @contextlib.contextmanager
    def _tracing(self, waveform: Waveform | None) -> Iterator[None]:
        """As with `last_run`, the outermost call of each thread counts."""
        outer = self._call.waveform
        self._call.waveform = outer or waveform
        try:
            yield
        finally:
            self._call.waveform = outer

    def _finish_waveforms(self) -> None:
        """Those of streams whose readers have stopped short of the end."""
        for waveform in list(self._unfinished):
            waveform.finish()
