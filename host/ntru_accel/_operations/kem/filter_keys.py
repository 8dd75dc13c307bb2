"""A private key as the KEM overlay's filters hold it; hls/schemes/kem/check.hpp says why.

Each coefficient is a byte, from N - 1 downwards. From its low end it has the trits of f, g and k,
with 2 for -1, and hq modulo 4. k is fp for HPS, and fp / (x - 1) modulo 3 and Phi for HRSS.
"""

from __future__ import annotations

import ctypes
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._support.wiping import secret_array
from ..._tools import native
from ..operation import Host
from ..packed import Octets
from .operations import Decapsulation

_SIGNATURES: native.Signatures = {"derive": (ctypes.c_size_t, ctypes.c_size_t, *[native.Rows] * 5)}


def library(host: Host) -> native.Library | None:
    return host.native(native.library, "kem_filter_keys", _SIGNATURES)


def derive(operation: Decapsulation, host: Host) -> Octets:
    """Return a row for each item, or only one if they share their key."""
    parts = operation.h, operation.f, operation.fp, operation.hq
    count = operation.count if any(part.ndim == 2 for part in parts) else 1
    shape, is_hrss = (count, operation.parameters.n), operation.parameters.is_hrss
    keys = secret_array(shape, np.uint8)
    if (code := library(host)) is not None:
        rows = [native.reading(part, np.uint16, shape) for part in parts]
        code.call("derive", count, is_hrss, *rows, native.writing(keys, np.uint8, shape))
    else:
        signed = [np.broadcast_to(part.view(np.int16), shape).astype(int) for part in parts]
        for key, *polynomials in zip(keys, *signed, strict=True):
            key[::-1] = _modelled(is_hrss, *polynomials)
    return keys


def _modelled(is_hrss: bool, *polynomials: NDArray[Any]) -> NDArray[Any]:
    h, f, k, hq = polynomials
    n = len(h)
    g = np.convolve(np.tile(h, 2), f)[n : 2 * n] * pow(3, -1, 4)
    if is_hrss:
        g, k = -np.cumsum(g), -np.cumsum(k - k.sum() * pow(n, -1, 3))
    g = (g + 1) % 4 - 1
    packed: NDArray[Any] = f % 3 | g % 3 << 2 | k % 3 << 4 | hq % 4 << 6
    return packed
