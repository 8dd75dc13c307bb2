"""A Zynq's fabric clock: a PLL's frequency over two dividers, which the .hwh records."""

from __future__ import annotations

import itertools
import math
import re
from typing import NamedTuple

_DIVIDERS = range(1, 64)


class _Family(NamedTuple):
    usual_pll_mhz: int
    divider: str  # The parameter, without its number.
    frequencies: tuple[str, ...]  # The parameters in MHz, first the one that is really given.


FAMILIES = {
    "xc7": _Family(
        1000,
        "PCW_FCLK0_PERIPHERAL_DIVISOR",
        ("PCW_ACT_FPGA0_PERIPHERAL_FREQMHZ", "PCW_FPGA0_PERIPHERAL_FREQMHZ"),
    ),
    "xcup": _Family(
        1500,
        "PSU__CRL_APB__PL0_REF_CTRL__DIVISOR",
        ("PSU__CRL_APB__PL0_REF_CTRL__ACT_FREQMHZ", "PSU__CRL_APB__PL0_REF_CTRL__FREQMHZ"),
    ),
}


def slowed(handoff: str, family: str, mhz: float, limit_mhz: float) -> tuple[str, float]:
    """For a .hwh whose clock is `mhz`: the fastest clock within the limit, and a .hwh that sets it.

    PYNQ programs the dividers from that file, so the design never runs too fast, whoever loads it.
    """
    usual_pll_mhz, divider, frequencies = FAMILIES[family]
    names = f"{divider}0", f"{divider}1"
    found = [re.search(_value_of(name) + r'([1-9]\d?)"', handoff) for name in names]
    division = math.prod(int(each[2]) if each else 0 for each in found)
    pll_mhz = mhz * (division or round(usual_pll_mhz / mhz))

    choices = sorted(itertools.product(_DIVIDERS, repeat=2), key=lambda d: (d[0] * d[1], d[1]))
    dividers = next((d for d in choices if pll_mhz / (d[0] * d[1]) <= limit_mhz), choices[-1])
    slower = round(pll_mhz / (dividers[0] * dividers[1]), 3)
    values = {names[0]: dividers[0], names[1]: dividers[1], **dict.fromkeys(frequencies, slower)}
    for name, value in values.items():
        handoff = re.sub(_value_of(name) + r"[\d.]+", rf"\g<1>{value}", handoff)
    return handoff, slower


def _value_of(parameter: str) -> str:
    return f'(<PARAMETER NAME="{parameter}" VALUE=")'
