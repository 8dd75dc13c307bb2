"""What overlay files and board files share: small TOML, however people spell and save it."""

from __future__ import annotations

import difflib
import re
import reprlib
import sys
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from .._files import read_small_file
from .._support.errors import InvalidInput
from .._support.text import text_of

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

_Thing = TypeVar("_Thing")

_MAX_FILE_BYTES = 1 << 16
# These files have next to no nesting, and TOML's time and memory grow with its square.
_MOST_NESTING = 100
_LONGEST_WORD = 100
_PASTED = "[`\u00a0\u200b\u2018\u2019\u201c\u201d]"
# A string that is left open matches too, so that no character is scanned twice.
_STRING_OR_COMMENT = re.compile(
    r'''"""(?:\\.?|[^\\])*?(?:"{3,5}|\Z)|"(?:\\.?|[^"\\\n])*"?'''
    r"""|'''.*?(?:'{3,5}|\Z)|'[^'\n]*'?|#[^\n]*""",
    re.DOTALL,
)


def read(
    path: Path,
    noun: str,
    shipped: Callable[[], Iterable[str]],
    make: Callable[[str, dict[str, Any]], _Thing],
) -> _Thing:
    """What `make` gives for the file's stem and table. `noun` is "overlay" or "board"."""
    try:
        article = "an" if noun[0] in "aeiou" else "a"
        data = read_small_file(path, _MAX_FILE_BYTES, f"{article} {noun} description")
    except FileNotFoundError:
        raise InvalidInput(
            f"no {noun} {str(path)!r}: name a TOML file or one of {', '.join(shipped())}"
            f"{nearest(str(path).lower(), list(shipped()))}"
        ) from None
    except OSError as error:
        raise InvalidInput(f"cannot read {noun} {str(path)!r}: {error.strerror}") from None
    try:
        return make(path.stem, table_in(data))
    except ValueError as error:  # Ours or TOML's.
        raise InvalidInput(f"{noun} {str(path)!r}: {error}") from None


def table_in(data: bytes) -> dict[str, Any]:
    text = text_of(data)
    if "\0" in text:  # It may be a key, of which TOML's complaint would quote a byte.
        raise InvalidInput("this is not text; save it as UTF-8")
    bare = _STRING_OR_COMMENT.sub(" ", text)
    if pasted := re.search(_PASTED, bare):
        raise InvalidInput(
            f"it has a {unicodedata.name(pasted[0]).lower()} outside quotes, as text copied from a "
            "document often does: type that line again"
        )
    if sum(map(bare.count, ".[{")) > _MOST_NESTING:
        raise InvalidInput(
            f"over the limit of {_MOST_NESTING} dots and brackets; write lines such as key = 64"
        )
    if any(len(word) > _LONGEST_WORD for word in re.findall(r"\w+", bare)):
        raise InvalidInput(f"a key or number is over the limit of {_LONGEST_WORD} characters")
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InvalidInput(
            f'{error}; write lines such as key = "text" or key = 1200.5, with no comma or unit'
        ) from None


def with_plain_keys(table: Mapping[str, Any]) -> dict[str, Any]:
    """Letter case does not count in a key, and a hyphen is an underscore."""
    values = {key.lower().replace("-", "_"): value for key, value in table.items()}
    if len(values) != len(table):
        raise InvalidInput("a key is given twice, in different spellings")
    return values


def check_format(values: dict[str, Any], known: int) -> None:
    """Take the optional `format` out of `values`."""
    if (version := values.pop("format", known)) != known:
        raise InvalidInput(f"this release reads format {known}, a bare number, not {version!r}")


def check_keys(keys: Iterable[str], valid: Collection[str], taker: str) -> None:
    for key in keys:
        if key not in valid:
            raise InvalidInput(
                f"unknown key {reprlib.repr(key)}{nearest(key, valid)}; "
                f"{taker} takes {', '.join(valid)}"
            )


def nearest(word: str, valid: Collection[str]) -> str:
    """A hint to append, or nothing. A key is often typed without its unit, as in `clock`."""
    longer = [each for each in valid if each.startswith(f"{word}_")]
    close = longer or difflib.get_close_matches(word, valid, 1)
    return f" (did you mean {close[0]}?)" if close else ""
