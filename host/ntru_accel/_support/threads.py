"""Threads that do not fail their caller while Python exits."""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

_Result = TypeVar("_Result")


class Threads(ThreadPoolExecutor):
    """Once the main thread has returned, an executor refuses work. This then does it in place."""

    def submit(
        self, work: Callable[..., _Result], /, *arguments: Any, **keywords: Any
    ) -> Future[_Result]:
        try:
            return super().submit(work, *arguments, **keywords)
        except RuntimeError:
            if threading.main_thread().is_alive():
                raise
        done: Future[_Result] = Future()
        done.set_result(work(*arguments, **keywords))
        return done
