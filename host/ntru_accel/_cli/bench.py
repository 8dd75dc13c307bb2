"""`ntru-accel bench`."""

from __future__ import annotations

import argparse
import io
import os
import sys

from .._files import user_path, whole_files
from .._hardware import Overlay
from .._hardware.boards import board_named
from .._support.choices import checked_choice
from .._support.errors import InvalidInput
from .._targets.by_name import TARGETS
from .info import installation
from .options import Commands, add_command, add_workload
from .writing import check_exports, output, picture_format

_CLOCKS_MHZ = 0.001, 100_000
_MOST_ADDITIONS = 1 << 25  # In one product. The model, which checks 64 of them, sets the pace.


def register(commands: Commands) -> None:
    parser = add_command(commands, "bench", "check and time one workload on every target")
    add_workload(parser, "a parameter set of any scheme")
    add = parser.add_argument
    for option, text in {
        "operation": "convolve, encrypt, decrypt, encapsulate or decapsulate (default: all)",
        "target": f"{', '.join(TARGETS)} (default: all that are present, but rtl and bits)",
        "overlay": "a shipped name or a TOML file (default: the shipped ones that suit)",
    }.items():
        add(f"--{option}", metavar="NAME", action="append", help=f"{text}; may be repeated")
    add("--key-per-operation", action="store_true", help="convolve with a new h each time")
    add("--max-batch", metavar="N", type=int, default=1 << 18, help="(default: %(default)s)")
    add(
        "--clock",
        metavar="MHZ",
        type=float,
        default=board_named("pynq-z2").clock_mhz,
        help="at which to project simulated clocks, if no build says (default: %(default)s)",
    )
    add("--json", metavar="FILE", help="write every measurement")
    add("--plot", metavar="FILE", help="draw the throughput: .png, .svg or .pdf")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from .._bench.cases import operations_of
    from .._bench.measuring import Plan, measure
    from .._workloads import parse_workload, reading_of

    if arguments.max_batch < 1:
        raise InvalidInput(f"--max-batch must be at least 1, not {arguments.max_batch}")
    slowest, fastest = _CLOCKS_MHZ
    if not slowest <= arguments.clock <= fastest:
        raise InvalidInput(
            f"--clock must be a positive number of MHz, from {slowest} to {fastest:,}, "
            f"not {arguments.clock:g}"
        )
    paths = {"json": arguments.json, "plot": arguments.plot}
    outputs = {option: output(path) for option, path in paths.items() if path is not None}
    overlay_files = filter(os.path.isfile, map(user_path, arguments.overlay or ()))
    check_exports(outputs, (("overlay", path) for path in overlay_files))
    workload = parse_workload(arguments.workload, arguments.key_per_operation)
    if workload.n * sum(workload.weights) > _MOST_ADDITIONS:
        raise InvalidInput(f"N times the total weight is over the limit of {_MOST_ADDITIONS:,}")
    possible = operations_of(workload)
    operations = ["convolve" if n.lower() == "product" else n for n in arguments.operation or ()]
    plan = Plan(
        workload,
        _chosen(f"--operation for {workload}", operations, possible) or possible,
        _chosen("--target", arguments.target, TARGETS),
        [Overlay.load(overlay) for overlay in dict.fromkeys(arguments.overlay or ())],
        arguments.clock,
        arguments.max_batch,
    )
    try:
        report = measure(plan, _announce)
    finally:
        _announce("")

    print(*report.tables(), *filter(None, [reading_of(workload)]), sep="\n\n")
    if report.skipped:
        print("\nLeft out", *(f"{name}: {why}" for name, why in report.skipped.items()), sep="\n  ")
    contents = []
    if arguments.json is not None:
        contents.append(report.json(installation()).encode())
    if arguments.plot is not None:
        from .._bench.plot import draw

        picture = io.BytesIO()
        draw(report).savefig(picture, format=picture_format(arguments.plot), dpi=110)
        contents.append(picture.getvalue())
    sys.stdout.flush()  # An output may be standard output too.
    with whole_files(list(outputs.values())) as files:
        for file, data in zip(files, contents, strict=True):
            file.write(data)


def _chosen(option: str, names: list[str] | None, choices: tuple[str, ...]) -> list[str]:
    return list(dict.fromkeys(checked_choice(name, option, choices) for name in names or ()))


def _announce(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\x1b[K{text}", end="", file=sys.stderr, flush=True)
