"""`ntru-accel explore`."""

from __future__ import annotations

import argparse
import dataclasses
import functools
import os
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._files import Output, user_path
from .._hardware.boards import Board
from .._support.errors import InvalidInput, OutdatedWarning
from .options import SWEEP_FILE, Commands, add_command, add_workload, board_choices
from .writing import check_exports, picture_format

if TYPE_CHECKING:
    from ..explore import Comparison, Sweep

_OUTPUTS = {
    "json": "every point, as JSON",
    "csv": "every point, as CSV",
    "latex": "a table for a paper",
    "plot": "the Pareto picture: .png, .svg or .pdf",
    "best": "the best point that fits, as an overlay file",
}
_COLUMN = {"figure.figsize": [3.5, 2.6], "font.size": 8}  # Of a paper, in inches and points.
_SCREEN = {"figure.figsize": [8.4, 5.6], "savefig.dpi": 160}


class _Several(argparse.Action):
    """As "append", but the first value takes the default's place."""

    def __call__(self, _: object, namespace: Any, value: Any, _option: object = None) -> None:
        earlier = getattr(namespace, self.dest)
        setattr(namespace, self.dest, [value] if earlier is self.default else [*earlier, value])


def register(commands: Commands) -> None:
    parser = add_command(commands, "explore", "sweep design points for a workload and a board")
    add_workload(parser, "a parameter set of any scheme")
    add = parser.add_argument
    add(
        "--operation",
        metavar="NAME",
        help="product, encrypt, decrypt, encapsulate or decapsulate (default: product, or for the "
        "KEM decapsulate)",
    )
    add("--whole", action="store_true", help="only overlays that run the operation whole")
    add(
        "--board",
        action=_Several,
        default="pynq-z2",
        help=f"{board_choices()}; repeat it to compare boards (default: %(default)s)",
    )
    add("--clock", metavar="MHZ", type=float, help="the kernel's clock (default: the board's)")
    add("--key-per-operation", action="store_true", help="send a new h with every operation")
    add(
        "--axis",
        metavar="KEY=VALUES",
        action="append",
        default=[],
        help="values to try for a key of the overlay file, as in lanes=16,32; may be repeated",
    )
    add("--allow-variable-time", action="store_true", help="let such points be on the front")
    add(
        "--confirm",
        choices=("best", "front", "all"),
        help="measure these with Verilator and Yosys, at minutes a point",
    )
    add(
        "--file",
        type=Path,
        default=SWEEP_FILE,
        help="where measurements are kept and resumed from (default: %(default)s)",
    )
    for option, text in _OUTPUTS.items():
        add(f"--{option}", metavar="FILE", type=Path, help=f"write {text}")
    add("--papers", action="store_true", help="instead, compare every board with the papers")
    parser.set_defaults(run=functools.partial(_run, parser))


def _run(parser: argparse.ArgumentParser, arguments: argparse.Namespace) -> None:
    from .. import explore
    from .._workloads import parse_workload

    if arguments.papers:
        if arguments != parser.parse_args(["--papers"]):
            raise InvalidInput("--papers prints one fixed table, and takes no other option")
        print(explore.projections())
        return
    paths = {option: getattr(arguments, option) for option in _OUTPUTS}
    outputs = {option: Output(path, replace=True) for option, path in paths.items() if path}
    names = list(dict.fromkeys([given] if isinstance(given := arguments.board, str) else given))
    if arguments.best is not None and len(names) > 1:
        raise InvalidInput("--best writes one overlay, so it takes one --board")
    board_files = [("board", path) for path in map(user_path, names) if os.path.isfile(path)]
    check_exports(outputs, [("file", arguments.file), *board_files])
    with warnings.catch_warnings():
        warnings.simplefilter("always", UserWarning)
        warnings.simplefilter("ignore", OutdatedWarning)  # The table has it as a note.
        sweeps = []
        for board in list(map(Board.load, names)):
            sweep = explore.sweep(
                parse_workload(arguments.workload, arguments.key_per_operation),
                board,
                operation=arguments.operation,
                whole=arguments.whole,
                axes=_axes(arguments.axis),
                clock_mhz=arguments.clock,
                allow_variable_time=arguments.allow_variable_time,
                file=arguments.file,
            )
            sweeps.append(sweep.confirm(arguments.confirm) if arguments.confirm else sweep)
    if len(sweeps) > 1:
        comparison = explore.compare(sweeps)
        print(comparison.table())
        _print_failures(sweeps)
        _export(comparison, arguments)
    else:
        _print(sweep, arguments.allow_variable_time)
        _export(sweep, arguments)
        _name_the_best(sweep, arguments.best)  # Last, since it fails if nothing fits.


def _axes(options: list[str]) -> dict[str, list[Any]]:
    def value(text: str) -> Any:
        try:
            return int(text)
        except ValueError:
            return {"true": True, "false": False}.get(text.strip().lower(), text)

    axes: dict[str, list[Any]] = {}
    for option in options:
        key, equals, values = option.partition("=")
        if not equals:
            raise InvalidInput(f"--axis takes KEY=VALUES, as in lanes=16,32, not {option!r}")
        axes.setdefault(key.strip().lower(), []).extend(map(value, values.split(",")))
    return axes


def _print(sweep: Sweep, allow_variable_time: bool) -> None:
    points = sweep.points
    print(table := sweep.table(), end="\n\n")
    if not set(whole := sweep.whole_front) <= set(sweep.front):
        title = "The front of the points that run it whole, which --whole chooses from"
        second = sweep.table(whole)
        notes = tuple(note for note in second.notes if note not in table.notes)
        print(dataclasses.replace(second, title=title, notes=notes), end="\n\n")
    confirmed = sum(point.confirmed for point in points)
    print(f"The front of {len(points):,} points, {confirmed} of which rest on RTL and Yosys.")
    if not allow_variable_time and (count := sum(not point.constant_time for point in points)):
        print(f"It leaves out {count} whose time depends on the secret: see --allow-variable-time.")
    _print_failures([sweep])


def _print_failures(sweeps: list[Sweep]) -> None:
    for point in (point for sweep in sweeps for point in sweep.points):
        if point.failure is not None:
            print(f"{point.name} failed: {point.failure.splitlines()[0]}")


def _export(study: Sweep | Comparison, arguments: argparse.Namespace) -> None:
    for option in ("json", "csv", "latex"):
        if (path := getattr(arguments, option)) is not None:
            getattr(study, f"save_{option}")(path)
    if arguments.plot is not None:
        import matplotlib as mpl

        sizes = _SCREEN if picture_format(arguments.plot) == "png" else _COLUMN
        own: Any = mpl.rcParams, mpl.rcParamsDefault  # A matplotlibrc has the last word.
        unset: Any = {key: size for key, size in sizes.items() if own[0][key] == own[1][key]}
        with mpl.rc_context(unset):
            study.plot().savefig(arguments.plot)


def _name_the_best(sweep: Sweep, path: Path | None) -> None:
    best = sweep.best
    is_partial = sweep.operation != "product" and not best.whole
    print(f"Best that fits: {best.name}{', which leaves work to the host' * is_partial}.")
    if path is not None:
        made_with = ", ".join(" ".join(each) for each in sweep.versions.items())
        description = (
            f"{best.name}: the best for operation {sweep.operation} of {sweep.workload} on "
            f"{sweep.board}, by {made_with}."
        )
        best.overlay.replace(description=description).save(path)
