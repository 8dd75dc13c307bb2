"""Which Alveo cards this machine has, and which one an xclbin is for."""

from __future__ import annotations

import re
import warnings
from pathlib import Path

from .._hardware.boards import boards
from .._support.errors import InvalidInput

CARDS = Path("/sys/bus/pci/drivers/xocl")

_PLATFORM_AT, _PLATFORM_BYTES = 352, 64  # m_platformVBNV, in XRT's xclbin.h.


def cards() -> dict[str, str]:
    """By PCIe address, the name of the platform that each is running, or "" if it does not tell."""
    return {
        card.name: "".join(name.read_text().strip() for name in card.glob("rom*/VBNV"))
        for card in sorted(CARDS.glob("*:*"))
    }


def model_of(platform: str) -> str | None:
    """Such as u250, which the names of a card's base, shell and development platform share."""
    found = re.match(r"[a-z0-9]+[_:]([a-z0-9-]+)[_:]", platform.lower())
    return found[1] if found else None


def model_built_for(xclbin: Path, board: str | None) -> str | None:
    if board is not None and board in boards():
        return model_of(boards()[board].platform)
    with xclbin.open("rb") as file:
        file.seek(_PLATFORM_AT)
        return model_of(file.read(_PLATFORM_BYTES).decode("latin-1"))


def check_card(xclbin: Path, built_for: str | None) -> None:
    """XRT's C interface does not tell which card has which index, so this compares with all."""
    present = {model_of(platform) for platform in cards().values()} or {None}
    if built_for is not None and present == {built_for}:
        return
    if built_for is not None and present.isdisjoint({built_for, None}):
        models = " and ".join(sorted(map(str, present)))
        raise InvalidInput(
            f"{xclbin} is built for a {built_for}, and this machine has a {models}: build it with "
            f"--board {min(map(str, present))}"
        )
    warnings.warn(f"cannot tell whether {xclbin} is built for this card", stacklevel=2)


def shell_advice(built_for: str | None) -> str:
    """For a card whose platform has two stages, since the second is lost when the power goes."""
    for board in boards().values():
        if board.shell is not None and model_of(board.platform) == built_for:
            return (
                f"A {board.name} needs its shell after every boot: if `xbutil examine` shows a "
                f"name with _base_, run `sudo xbmgmt program --device BDF --shell {board.shell}`, "
                "with the BDF that `xbmgmt examine` lists. Otherwise, "
            )
    return ""
