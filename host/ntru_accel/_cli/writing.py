"""A command's output."""

from __future__ import annotations

import contextlib
import importlib
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import BinaryIO, TypeAlias

from .._files import Output, check_outputs, user_path
from .._files.paths import STANDARD_OUTPUT, PathLike, identity
from .._support.errors import Error, InvalidInput
from .reading import STANDARD_STREAM

WriteLine: TypeAlias = Callable[[bytes], None]

_LINES_A_WRITE = 256


def output(path: str, *, secret: bool = False) -> Output:
    """A command's output, which is standard output for "-"."""
    if path == STANDARD_STREAM:
        return Output(STANDARD_OUTPUT, replace=True)
    return Output(path, replace=True, secret=secret)


def refuse_terminal(file: BinaryIO) -> None:
    if file.isatty():
        raise InvalidInput("the output is binary, and would garble the terminal: give -o FILE")


def is_same_file(path: str | os.PathLike[str], written: Output) -> bool:
    """Whether an output leads to the regular file `path`, under whatever name."""
    return os.path.isfile(user_path(path)) and identity(path) == identity(written.path)


def spare_input(path: str | os.PathLike[str], outputs: Iterable[Output]) -> None:
    for each in outputs:
        if is_same_file(path, each):
            raise InvalidInput(f"{each.name} is also read by this command: name another file")


def check_exports(outputs: Mapping[str, Output], inputs: Iterable[tuple[str, PathLike]]) -> None:
    """Before a study starts. Each file comes with its option's name, "plot" for a picture."""
    used = {identity(path): option for option, path in inputs}
    for option, each in outputs.items():
        if (other := used.setdefault(identity(each.path), option)) != option:
            raise InvalidInput(f"--{option} and --{other} both name {each.name}")
    check_outputs(list(outputs.values()))
    if plot := outputs.get("plot"):
        if picture_format(plot.path) not in ("png", "svg", "pdf"):
            raise InvalidInput(f"--plot must end in .png, .svg or .pdf, unlike {plot.name}")
        importlib.import_module(".._files.pictures", __package__)  # Matplotlib may be missing.


def picture_format(path: PathLike) -> str:
    return Path(path).suffix[1:].lower()


@contextlib.contextmanager
def line_writer(file: BinaryIO) -> Iterator[WriteLine]:
    """Gather lines into large writes. Those before one of our errors are still written."""
    lines: list[bytes] = []

    def flush() -> None:
        data = b"\n".join([*lines, b""])
        lines.clear()
        file.write(data)

    def write_line(line: bytes) -> None:
        lines.append(line)
        if len(lines) == _LINES_A_WRITE:
            flush()

    try:
        yield write_line
    except Error:
        flush()
        raise
    flush()
