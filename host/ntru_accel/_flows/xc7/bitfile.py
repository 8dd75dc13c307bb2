"""Checks of a .bit file that need no database, so that a board can run them before each load.

The packets are those of the 7 Series Configuration User Guide, UG470.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._support.errors import InvalidInput

Frames = NDArray[np.uint32]
"""A row for each frame, in the order of the file."""

FRAME_WORDS = 101
CHECK_WORD, CHECK_MASK = 50, 0x1FFF  # Where each frame has its Hamming code.
LARGEST_BYTES = 32 << 20  # A whole xc7z100 takes 17 MB.


class _Die(NamedTuple):
    idcode: int
    frames: int  # With the two that pad each row.


_DIES = {"xc7z010": _Die(0x03722093, 5152), "xc7z020": _Die(0x03727093, 10008)}
CHIPS = tuple(_DIES)

_MAGIC = bytes.fromhex("0009 0ff00ff00ff00ff000 0001")
_PREAMBLE = bytes.fromhex("ff" * 32 + "000000bb 11220044 ffffffff ffffffff aa995566")
_NO_OPERATION, _WRITE, _LONG_WRITE = 0x20000000, 0b00110, 0b01010
_MOST_OTHER_WORDS = 4096  # Beside the frames, a file has about 600.

_CRC, _FAR, _FDRI, _CMD, _CTL0, _MASK, _COR0, _IDCODE = 0, 1, 2, 4, 5, 6, 9, 12
_COR1, _WBSTAR, _TIMER, _RBCRC_SW, _CTL1 = 14, 16, 17, 19, 24
_NULL, _WCFG, _LFRM, _START, _RCRC, _SWITCH, _GRESTORE, _DESYNC = 0, 1, 3, 5, 7, 9, 10, 13
# What xc7frames2bit writes, as Vivado does by default. None stands for the die's own data.
_SEQUENCE = (
    *((_TIMER, 0), (_WBSTAR, 0), (_CMD, _NULL), (_CMD, _RCRC), (_RBCRC_SW, 0)),
    *((_COR0, 0x02003FE5), (_COR1, 0), (_IDCODE, None), (_CMD, _SWITCH)),
    *((_MASK, 0x401), (_CTL0, 0x501), (_MASK, 0), (_CTL1, 0)),
    *((_FAR, 0), (_CMD, _WCFG), (_FDRI, None), (_CMD, _RCRC)),
    *((_CMD, _GRESTORE), (_CMD, _LFRM), (_CMD, _START), (_FAR, 0x03BE0000)),
    *((_MASK, 0x501), (_CTL0, 0x501), (_CMD, _RCRC), (_CMD, _DESYNC)),
)


class Header(NamedTuple):
    design: str
    part: str
    start: int  # The offset of what is sent to the FPGA.


def read_header(data: bytes, name: str) -> Header:
    """Check the header and the length. Any family's file has these, whichever tool wrote it."""
    if not data.startswith(_MAGIC):
        raise _damaged(name, "it does not start as a .bit file does")
    at, fields = len(_MAGIC), []
    for key in b"abcd":  # The design, the part, the date and the time.
        end = at + 3 + int.from_bytes(data[at + 1 : at + 3], "big")
        if end >= len(data) or data[at] != key or data[end - 1] != 0:
            raise _damaged(name, "its header is broken or cut short")
        fields.append(data[at + 3 : end - 1].decode("ascii", "replace"))
        at = end
    start = at + 5
    if data[at] != ord("e") or start > len(data):
        raise _damaged(name, "its header is broken or cut short")
    promised, present = int.from_bytes(data[at + 1 : start], "big"), len(data) - start
    if present != promised:
        fault = "truncated" if present < promised else "too long"
        raise _damaged(name, f"it is {fault}, with {present:,} bytes of {promised:,}")
    return Header(fields[0], fields[1], start)


def check(data: bytes, name: str, part: str) -> Frames:
    """The frames of a file that configures all of `part`, uncompressed, with default options.

    The open tools write no CRC, so every other word must be the expected one, and each frame
    must match its Hamming code. That shows any one or two flipped bits in a frame. Heavier damage
    can pass, as a zeroed frame always does: the manifest's SHA-256 guards against that.
    """
    die = _DIES.get(part[:7])
    if die is None:
        raise InvalidInput(f"cannot check a .bit for {part}, but only for {' or '.join(_DIES)}")
    header = read_header(data, name)
    if _without_grade(header.part) != _without_grade(part):
        raise InvalidInput(f"{name} is for the part {header.part[:40]!r}, not {part}")
    first = header.start + len(_PREAMBLE)
    if data[header.start : first] != _PREAMBLE or (len(data) - first) % 4:
        raise _damaged(name, "it has no synchronisation word at the start of whole words")
    writes = _writes(np.frombuffer(data, ">u4", offset=first), name)
    crcs = 0
    for register, expected in _SEQUENCE:
        written, words = next(writes, (None, np.zeros(0, np.uint32)))
        if (register, expected, written, len(words)) == (_CMD, _RCRC, _CRC, 1):
            crcs += 1
            continue
        if written != register or (register != _FDRI and len(words) != 1):
            raise _damaged(name, f"it does not write configuration register {register} in turn")
        if register == _IDCODE and words[0] != die.idcode:
            raise InvalidInput(
                f"{name} is for another part: its IDCODE is {words[0]:#010x}, "
                f"and that of {part} is {die.idcode:#010x}"
            )
        if expected is not None and words[0] != expected:
            raise _damaged(name, f"it writes {words[0]:#x} to configuration register {register}")
        if register == _FDRI:
            if len(words) != die.frames * FRAME_WORDS:
                raise _damaged(name, f"it does not hold the {die.frames:,} frames of {part}")
            frames = words.astype(np.uint32).reshape(-1, FRAME_WORDS)
    if next(writes, None) is not None:
        raise _damaged(name, "it goes on after its last command")
    if crcs == 2:  # Vivado's file, which the FPGA checks. Its codes leave some bits out.
        return frames
    if crcs:
        raise _damaged(name, "it has only one of two CRCs")
    if len(wrong := np.flatnonzero(check_words(frames) != frames[:, CHECK_WORD] & CHECK_MASK)):
        raise _damaged(name, f"frame {wrong[0]} does not match its check bits")
    return frames


def check_words(frames: Frames) -> NDArray[np.uint32]:
    """Each frame's Hamming code: the XOR of a number for each set bit, and a parity bit."""
    words = frames.copy()
    words[:, CHECK_WORD] &= np.uint32(0xFFFFFFFF ^ CHECK_MASK)
    index = np.arange(FRAME_WORDS, dtype=np.uint32)
    # Bit b of a word has that word's number plus b. The numbers skip the powers of two.
    numbers = (32 * (index + 153 + (index > 6) + (index > 37))).astype(np.uint32)
    codes = np.zeros(len(frames), np.uint32)
    for bit in range(5, 13):
        chosen = np.bitwise_xor.reduce(words[:, numbers >> bit & 1 == 1], axis=1)
        codes |= _parity(chosen) << bit
    columns = np.bitwise_xor.reduce(words, axis=1)
    for bit, mask in enumerate((0xAAAAAAAA, 0xCCCCCCCC, 0xF0F0F0F0, 0xFF00FF00, 0xFFFF0000)):
        codes |= _parity(columns & np.uint32(mask)) << bit
    codes ^= _parity(codes & np.uint32(0xFFF)) << 12
    return codes


def _parity(words: NDArray[np.uint32]) -> NDArray[np.uint32]:
    for shift in (16, 8, 4, 2, 1):
        words = words ^ words >> np.uint32(shift)
    return words & np.uint32(1)


def _writes(words: NDArray[np.uint32], name: str) -> Iterator[tuple[int, NDArray[np.uint32]]]:
    """Each register that the packets write, and its words."""
    at = 0
    for _ in range(_MOST_OTHER_WORDS):
        if at == len(words):
            return
        header = int(words[at])
        at += 1
        if header == _NO_OPERATION:
            continue
        register, count = header >> 13 & 0x3FFF, header & 0x1FFF
        if count == 0 and at < len(words) and words[at] >> 27 == _LONG_WRITE:
            count = int(words[at]) & 0x7FFFFFF
            at += 1
        if header >> 27 != _WRITE or at + count > len(words):
            raise _damaged(name, f"its packet {header:#010x} is not a whole write")
        yield register, words[at : at + count]
        at += count
    raise _damaged(name, f"it has over {_MOST_OTHER_WORDS} packets")


def _without_grade(part: str) -> str:
    """Vivado's header says 7z020clg400 for xc7z020clg400-1."""
    return part.removeprefix("xc").partition("-")[0]


def _damaged(name: str, why: str) -> InvalidInput:
    return InvalidInput(f"{name} is damaged: {why}. Copy it or build it again")
