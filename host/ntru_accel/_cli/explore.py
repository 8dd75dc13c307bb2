"""`ntru-accel explore`."""

from __future__ import annotations

import argparse
import dataclasses
import functools
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._files import Output
from .._hardware.boards import boards
from .._support.errors import InvalidInput, OutdatedWarning
from .options import Commands, add_command, add_workload
from .writing import check_exports

if TYPE_CHECKING:
    from ..explore import Sweep

_OUTPUTS = {
    "json": "every point, as JSON",
    "csv": "every point, as CSV",
    "plot": "the Pareto picture: .png, .svg or .pdf",
    "best": "the best point that fits, as an overlay file",
}


def register(commands: Commands) -> None:
    parser = add_command(commands, "explore", "sweep design points for a workload and a board")
    add_workload(parser, "an SVES or textbook parameter set")
    add = parser.add_argument
    add("--board", default="pynq-z2", help=f"{', '.join(boards())} (default: %(default)s)")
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
        default="sweep.jsonl",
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
    check_exports(outputs, [("file", arguments.file)])
    with warnings.catch_warnings():
        warnings.simplefilter("always", UserWarning)
        warnings.simplefilter("ignore", OutdatedWarning)  # The table has it as a note.
        sweep = explore.sweep(
            parse_workload(arguments.workload, arguments.key_per_operation),
            arguments.board,
            axes=_axes(arguments.axis),
            clock_mhz=arguments.clock,
            allow_variable_time=arguments.allow_variable_time,
            file=arguments.file,
        )
    if arguments.confirm:
        sweep.confirm(arguments.confirm)
    _print(sweep, arguments.allow_variable_time)
    _write(sweep, arguments)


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
    print(sweep.table(), end="\n\n")
    confirmed = sum(point.confirmed for point in points)
    print(f"The front of {len(points):,} points, {confirmed} of which rest on RTL and Yosys.")
    if not allow_variable_time and (count := sum(not point.constant_time for point in points)):
        print(f"It leaves out {count} whose time depends on the secret: see --allow-variable-time.")
    for point in points:
        if point.failure is not None:
            print(f"{point.name} failed: {point.failure.splitlines()[0]}")


def _write(sweep: Sweep, arguments: argparse.Namespace) -> None:
    if arguments.json is not None:
        sweep.save_json(arguments.json)
    if arguments.csv is not None:
        sweep.save_csv(arguments.csv)
    if arguments.plot is not None:
        sweep.plot().savefig(arguments.plot, dpi=160)
    best = sweep.best  # Last, since it fails if nothing fits.
    print(f"Best that fits: {best.name}.")
    if arguments.best is not None:
        description = f"{best.name}: the best for {sweep.workload} on {sweep.board}."
        dataclasses.replace(best.overlay, description=description).save(arguments.best)
