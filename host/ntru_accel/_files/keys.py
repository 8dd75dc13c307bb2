"""Key files as people save them: raw bytes, hex or base64."""

from __future__ import annotations

import base64
import codecs
import contextlib
import os
import re
from collections.abc import Callable

from .._operations.kem.parameters import KEY_SIZES
from .._operations.sves.key_formats import layouts_fitting
from .._support.errors import InvalidInput
from .inputs import encoding_of, read_small_file
from .paths import PathLike

PRIVATE_SUFFIX = ".key"
PUBLIC_SUFFIX = ".pub"

MAX_KEY_FILE_BYTES = 1 << 16
_MOST_STRAY_BYTES = 32  # After a raw key.
# A key given in place of its file's name must not reach a log.
_KEY_AS_TEXT = re.compile(r"[0-9a-zA-Z][0-9a-zA-Z+/=:\s]{63,}")
_NOT_HEX = re.compile("[^0-9a-fA-F]")
_NOT_BASE64 = re.compile("[^0-9a-zA-Z+/=]")


def is_raw_kem_key(data: bytes) -> bool:
    """It has no header, but it is not text: neither UTF-8, nor ASCII after a byte-order mark."""
    is_utf8 = data.decode(errors="ignore").encode() == data
    return len(data) in KEY_SIZES and not is_utf8 and not data[len(codecs.BOM_UTF8) :].isascii()


def key_bytes(path: PathLike, is_raw_key: Callable[[bytes], object] = layouts_fitting) -> bytes:
    """Read a key stored as raw bytes, hex or base64. The key's own parser judges the result."""
    try:
        data = _contents(path)
    except OSError as error:
        if _KEY_AS_TEXT.fullmatch(os.fspath(path)):
            raise InvalidInput("no such key file; give a file's name, not the key itself") from None
        raise InvalidInput(f"{path}: {error.strerror}") from None
    return _key_in(path, data, is_raw_key)


def _contents(path: PathLike) -> bytes:
    return read_small_file(path, MAX_KEY_FILE_BYTES, "a key file")


def _key_in(path: PathLike, data: bytes, is_raw_key: Callable[[bytes], object]) -> bytes:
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
    """Whether a regular file looks like a key of any scheme, in any form that we read."""
    try:
        data = _contents(path)
    except InvalidInput:
        return False
    with contextlib.suppress(InvalidInput):
        if layouts_fitting(_key_in(path, data, layouts_fitting)):
            return True
    with contextlib.suppress(InvalidInput):
        return len(_key_in(path, data, is_raw_kem_key)) in KEY_SIZES
    return False


def may_be_kem_ciphertext(path: PathLike) -> bool:
    """One line as `kem encapsulate` writes it cannot be told from a public key in hex."""
    if os.fspath(path).endswith(PUBLIC_SUFFIX) or not os.path.isfile(path):
        return False
    kind, _ = KEY_SIZES.get(os.path.getsize(path) // 2, (None, None))
    return kind == "public" and re.fullmatch(b"([0-9a-f]{2})+\n", _contents(path)) is not None
