"""`ntru-accel profile`."""

from __future__ import annotations

import argparse

from .options import Commands, add_command, add_workload


def register(commands: Commands) -> None:
    parser = add_command(
        commands, "profile", "show each stage's area and clocks, and the bottleneck"
    )
    add = parser.add_argument
    add("overlay", metavar="OVERLAY", help="a shipped overlay's name, or a TOML file")
    add_workload(parser, "a parameter set of any scheme")
    add(
        "--operation",
        metavar="NAME",
        help="convolve, encrypt, decrypt, encapsulate or decapsulate (default: one that the "
        "overlay runs whole)",
    )
    add("--key-per-operation", action="store_true", help="convolve with a new h each time")
    add("--no-area", action="store_true", help="count only clocks, and do not run Yosys")
    add("--family", default="xc7", help="xc7 for 7 series (the default), or xcup for UltraScale+")
    add("--json", action="store_true", help="print JSON instead of tables")
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> None:
    # The lowering would slow every command's start.
    from .._profile import profile
    from .._workloads import parse_workload, reading_of

    workload = parse_workload(arguments.workload, arguments.key_per_operation)
    found = profile(
        arguments.overlay,
        workload,
        operation=arguments.operation,
        area=not arguments.no_area,
        family=arguments.family,
    )
    print(found.to_json() if arguments.json else found)
    if not arguments.json and (reading := reading_of(workload)):
        print(f"\n{reading}")
