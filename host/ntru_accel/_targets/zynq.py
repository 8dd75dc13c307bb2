"""The processor's settings that a design depends on, and that no bitstream holds."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from typing import Any

from .._support.errors import DeviceError

# On a Zynq-7000, from UG585.
GP_ADDRESSES = range(0x4000_0000, 0xC000_0000)
HP_REACH = 0x0008_0000, 0x3FFF_FFFF  # The first and last addresses of the DDR.
HP_PORTS = {f"S_AXI_HP{port}": 0xF800_8000 + 0x1000 * port for port in range(4)}  # Their AFIs.
_AFI_CHANNEL_CONTROLS = 0x00, 0x14  # Of reads and of writes.
_AFI_32_BITS = 1

_ROUNDING = 1.001  # PYNQ and Vivado round the crystal's frequency differently.
_LARGEST_DIVIDER = 63  # There are two in a row.


def widen_ports(pynq: Any, device: Any, ports: Iterable[str]) -> None:
    """Set a Zynq-7000's HP ports to 64 bits. PYNQ never does, and another program may not have."""
    for port in ports:
        registers = pynq.MMIO(HP_PORTS[port], max(_AFI_CHANNEL_CONTROLS) + 4, device=device)
        for offset in _AFI_CHANNEL_CONTROLS:
            if (control := int(registers.read(offset))) & _AFI_32_BITS:
                registers.write(offset, control & ~_AFI_32_BITS)


class FabricClock:
    """FCLK0, which is a PLL over two dividers. None of this touches the design."""

    def __init__(self, pynq: Any) -> None:
        self._clocks = pynq.Clocks

    @property
    def mhz(self) -> float:
        return float(self._clocks.fclk0_mhz)

    def set(self, mhz: float) -> None:
        """To the fastest that the dividers give, up to `mhz`."""
        self._ask_for(mhz)
        self.limit(mhz)

    def limit(self, mhz: float) -> None:
        """PYNQ rounds a frequency to the nearest dividers, upwards too, so ask for ever less."""
        for percent in range(100, 0, -1):
            if self.mhz <= mhz * _ROUNDING:
                return
            self._ask_for(mhz * percent / 100)
        raise DeviceError(
            f"the FPGA's clock stays at {self.mhz:g} MHz, and the design met timing only at "
            f"{mhz:g} MHz: build it with a higher --clock"
        )

    def steps_up(self, most: float) -> list[float]:
        """Each frequency above the present one. Known dividers reveal that of the PLL."""
        present = self.mhz
        try:
            self._clocks.set_pl_clk(0, _LARGEST_DIVIDER, _LARGEST_DIVIDER)
            pll = self.mhz * _LARGEST_DIVIDER**2
        finally:
            self.set(present)
        every = (round(pll / divider, 2) for divider in range(_LARGEST_DIVIDER, 0, -1))
        return [mhz for mhz in every if present * _ROUNDING < mhz <= most * _ROUNDING]

    def _ask_for(self, mhz: float) -> None:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Of that rounding.
            self._clocks.fclk0_mhz = mhz
