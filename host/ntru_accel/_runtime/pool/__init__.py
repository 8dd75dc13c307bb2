"""Several devices behind the interface of one."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterable
from typing import Any

from ..._hardware import OverlaySource
from ..._support.errors import InvalidInput
from ..device import Device, backend_of
from .base import Pool
from .local import LocalPool


def pool(devices: Iterable[Device], *, deadline: float = 60.0) -> Device:
    """Join open devices of this machine into one, which closes them when it is closed.

    Each takes another share when it has finished the last, and results keep their order. The rest
    cover for one that stalls. One that fails, or shows no sign of life for `deadline` seconds, is
    dropped with a warning.
    """
    if not isinstance(devices, Iterable) or not (members := list(devices)):
        raise InvalidInput("a pool needs a list of at least one device")
    for member in members:
        if not isinstance(member, Device) or isinstance(backend_of(member), Pool):
            raise InvalidInput(
                f"a pool's devices must come from ntru_accel.open, not be {type(member).__name__}"
            )
        backend_of(member).check_open()
    if len(set(members)) < len(members):
        raise InvalidInput("a device is in the list twice: open another")
    return Device(LocalPool(list(map(backend_of, members)), _checked_deadline(deadline)))


def dask_pool(
    client: Any,
    target: str,
    overlay: OverlaySource | None = None,
    *,
    bitstream: str | os.PathLike[str] | None = None,
    deadline: float = 60.0,
    allow_unencrypted: bool = False,
    **options: Any,
) -> Device:
    """Open `target` on each worker of a `distributed.Client`, and join them as `pool` does.

    `overlay` is read here, and `bitstream` on the workers. `options` are those of `open`.

    Workers receive keys and plaintext. So the scheduler and each worker must use TLS or be in this
    process, unless `allow_unencrypted` is set.
    """
    from .cluster import DaskPool

    if not isinstance(allow_unencrypted, bool):
        raise InvalidInput("allow_unencrypted must be True or False")
    cluster = DaskPool(client, target, options, _checked_deadline(deadline), allow_unencrypted)
    cluster.load(overlay, bitstream)
    return Device(cluster)


def _checked_deadline(deadline: float) -> float:
    is_number = isinstance(deadline, int | float) and not isinstance(deadline, bool)
    if not (is_number and 0 < deadline <= threading.TIMEOUT_MAX):
        raise InvalidInput(f"deadline must be a positive number of seconds, not {deadline!r}")
    return deadline
