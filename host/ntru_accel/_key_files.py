"""Key files as people save them: raw bytes, hex or base64."""

from __future__ import annotations

import base64
import codecs
import contextlib
import os
import re
from collections.abc import Callable

from ._errors import InvalidInput
from ._files.inputs import encoding_of
from ._files.paths import PathLike
from .kem._parameters import KEY_SIZES
from .sves._key_formats import layouts_fitting

MAX_KEY_FILE_BYTES = 1 << 16
_MOST_STRAY_BYTES = 32  # After a raw key.
_NOT_HEX = re.compile("[^0-9a-fA-F]")
_NOT_BASE64 = re.compile("[^0-9a-zA-Z+/=]")


def is_raw_kem_key(data: bytes) -> bool:
    """It has no header, but it is not text: neither UTF-8, nor ASCII after a byte-order mark."""
    is_utf8 = data.decode(errors="ignore").encode() == data
    return len(data) in KEY_SIZES and not is_utf8 and not data[len(codecs.BOM_UTF8) :].isascii()


def key_bytes(path: PathLike, is_raw_key: Callable[[bytes], object] = layouts_fitting) -> bytes:
    """Read a key stored as raw bytes, hex or base64. The key's own parser judges the result."""
    with open(path, "rb") as file:
        data = file.read(MAX_KEY_FILE_BYTES + 1)
    if len(data) > MAX_KEY_FILE_BYTES:
        raise InvalidInput(f"{path}: over the limit of {MAX_KEY_FILE_BYTES} bytes for a key file")
    # A raw key may end in a byte that looks like white space, so its size decides what is stray.
    for stray in range(min(len(data) - len(data.rstrip()), _MOST_STRAY_BYTES) + 1):
        if is_raw_key(raw := data[: len(data) - stray]):
            return raw

    mark, encoding = encoding_of(data)
    lines = re.split("\r\n?|\n", data[len(mark) :].decode(encoding, "replace"))
    lines = ["".join(line.split()) for line in lines]
    text = "".join(lines)
    if not text:
        raise InvalidInput(f"{path}: the key file is empty")
    if not text.isprintable():
        return data  # Control characters: this is a damaged raw key.
    return _decoded(path, lines)


def _decoded(path: PathLike, lines: list[str]) -> bytes:
    text = "".join(lines)
    # A third of base64's characters are hex digits, so a typing error cannot confuse the two.
    is_hex = len(_NOT_HEX.findall(text)) < len(text) / 4
    form, foreign = ("hex", _NOT_HEX) if is_hex else ("base64", _NOT_BASE64)
    for number, line in enumerate(lines, 1):
        if foreign.search(line):
            raise InvalidInput(f"{path}, line {number}: a character of the key is not {form}")
    try:
        if is_hex:
            return bytes.fromhex(text)
        return base64.b64decode(text + "=" * (-len(text) % 4), validate=True)
    except ValueError:
        raise InvalidInput(
            f"{path}: not a whole key: its {form} has a character too many or too few"
        ) from None


def holds_key(path: PathLike) -> bool:
    with contextlib.suppress(InvalidInput):
        if layouts_fitting(key_bytes(path)):
            return True
    with contextlib.suppress(InvalidInput):
        data = key_bytes(path, is_raw_kem_key)
        if len(data) in KEY_SIZES:
            # As text, a KEM's public key cannot be told from a line of ciphertext.
            is_raw = os.path.getsize(path) < len(data) * 4 // 3
            return is_raw or KEY_SIZES[len(data)][0] == "private"
    return False
