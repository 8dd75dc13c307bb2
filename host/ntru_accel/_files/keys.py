"""Key files as people save them: raw bytes, hex or base64, of a key or of its DER; or PEM."""

from __future__ import annotations

import base64
import contextlib
import os
import re
from itertools import chain

from .._operations.kem.parameters import KEY_SIZES, SEALED_MAGIC
from .._operations.sves.key_formats import layouts_fitting
from .._support.containers import MAX_KEY_BYTES, is_container
from .._support.errors import InvalidInput
from .._support.text import text_of
from .inputs import read_small_file
from .paths import PathLike

PRIVATE_SUFFIX = ".key"
PUBLIC_SUFFIX = ".pub"

_MOST_STRAY_BYTES = 32  # After a raw key.
# A key given in place of its file's name must not reach a log.
_KEY_AS_TEXT = re.compile(r"[0-9a-zA-Z][0-9a-zA-Z+/=:\s]{63,}|.*-----BEGIN .*", re.DOTALL)
_NOT_HEX = re.compile("[^0-9a-fA-F:]")
_NOT_BASE64 = re.compile("[^0-9a-zA-Z+/=]")


def key_bytes(path: PathLike) -> bytes:
    """Read a key in any of these forms. The key's own parser judges the result."""
    try:
        data = _contents(path)
    except OSError as error:
        if _KEY_AS_TEXT.fullmatch(os.fspath(path)):
            raise InvalidInput("no such key file; give a file's name, not the key itself") from None
        raise InvalidInput(f"{path}: {error.strerror}") from None
    return _key_in(path, data)


def _contents(path: PathLike) -> bytes:
    return read_small_file(path, MAX_KEY_BYTES, "a key file")


def _fits_a_key(data: bytes) -> bool:
    if data.startswith(SEALED_MAGIC):
        return False
    return len(data) in KEY_SIZES or bool(layouts_fitting(data)) or is_container(data)


def _key_in(path: PathLike, data: bytes) -> bytes:
    if is_container(data):
        return data
    lines = ["".join(line.split()) for line in text_of(data).split("\n")]
    text = "".join(lines)
    if not text:
        raise InvalidInput(f"{path}: the key file is empty")
    with contextlib.suppress(ValueError):
        return bytes.fromhex(text.replace(":", ""))
    with contextlib.suppress(ValueError):
        key = base64.b64decode(text + "=" * (-len(text) % 4), validate=True)
        if _fits_a_key(key) or not _is_meant_as_hex(text):
            return key
    # Every raw key has control bytes. Without this, mistyped text of a KEM key's size would pass.
    if not text.isprintable():
        # A raw key may end in a byte that looks like white space, so its size tells what is stray.
        strays = range(min(len(data) - len(data.rstrip()), _MOST_STRAY_BYTES) + 1)
        cuts = [data[: len(data) - stray] for stray in strays]
        # A header is better evidence than a size alone.
        return next(chain(filter(layouts_fitting, cuts), filter(_fits_a_key, cuts)), data)

    form, foreign = ("hex", _NOT_HEX) if _is_meant_as_hex(text) else ("base64", _NOT_BASE64)
    for number, line in enumerate(lines, 1):
        if foreign.search(line):
            raise InvalidInput(f"{path}, line {number}: a character of the key is not {form}")
    raise InvalidInput(f"{path}: not a whole key: its {form} has a character too many or too few")


def _is_meant_as_hex(text: str) -> bool:
    """This only words a refusal. A third of base64's characters are hex digits."""
    return len(_NOT_HEX.findall(text)) < len(text) / 4


def holds_key(path: PathLike) -> bool:
    """Whether a regular file looks like a key of any scheme, in any form that we read."""
    try:
        return _fits_a_key(_key_in(path, _contents(path)))
    except InvalidInput:
        return False


def may_be_kem_ciphertext(path: PathLike) -> bool:
    """One line as `kem encapsulate` writes it cannot be told from a public key in hex."""
    if os.fspath(path).endswith(PUBLIC_SUFFIX) or not os.path.isfile(path):
        return False
    kind, _ = KEY_SIZES.get(os.path.getsize(path) // 2, (None, None))
    return kind == "public" and re.fullmatch(b"([0-9a-f]{2})+\n", _contents(path)) is not None
