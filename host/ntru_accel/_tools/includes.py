"""Follows the includes of C++ and CUDA sources, so that a cache key covers all that they read.

Every arm of an `#if` is followed. A name in angle brackets is the system's, unless a folder of
`search` holds it.
"""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path

from .._support.errors import BuildError

# Comments and strings are matched only so that a directive within one is passed over.
_DIRECTIVE = re.compile(
    r"""^[ \t]*\#[ \t]*include\b[ \t]*(?P<name>"[^"\n]+"|<[^>\n]+>|.*)
        |//.*|/\*(?s:.*?)\*/|'(?:\\.|[^\\'\n])'|"(?:\\.|[^\\"\n])*"
    """,
    re.MULTILINE | re.VERBOSE,
)


def with_includes(
    *sources: Path, search: Sequence[Path] = (), generated: Collection[str] = ()
) -> list[Path]:
    """The sources and all that they include, sorted, less the `generated` headers."""
    found = set(sources)
    waiting = list(sources)
    while waiting:
        source = waiting.pop()
        for match in _DIRECTIVE.finditer(_read(source)):
            header = _header(match, source, search, generated)
            if header is not None and header not in found:
                found.add(header)
                waiting.append(header)
    return sorted(found)


def flattened(source: Path) -> str:
    """The text of `source`, with each header written in where it is first included."""
    seen = {source}

    def expand(path: Path) -> str:
        def replace(match: re.Match[str]) -> str:
            header = _header(match, path, (), ())
            if header is None:
                return match[0]
            if header in seen:
                return ""
            seen.add(header)
            return expand(header)

        return _DIRECTIVE.sub(replace, _read(path).replace("#pragma once\n", ""))

    return expand(source)


def _header(
    match: re.Match[str], source: Path, search: Sequence[Path], generated: Collection[str]
) -> Path | None:
    written = match["name"]
    if written is None or written[1:-1] in generated:
        return None
    quoted = written.startswith('"')
    if quoted or written.startswith("<"):
        for folder in (source.parent, *search) if quoted else search:
            path = Path(os.path.normpath(folder / written[1:-1]))
            if path.is_file():
                return path
        if not quoted:
            return None
    raise BuildError(f"{source} includes {written}, which names no file")


def _read(source: Path) -> str:
    try:
        return source.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise BuildError(f"cannot read {source}: {error.strerror}") from None
