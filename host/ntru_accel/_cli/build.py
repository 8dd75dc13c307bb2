"""`ntru-accel build`."""

from __future__ import annotations

import argparse
import shlex

from .._files import user_path
from .._flows.manifest import MODES, TOPS, Manifest
from .._hardware import Overlay
from .._hardware.boards import board_named, boards
from .options import Commands, add_command
from .synth import report_table


def register(commands: Commands) -> None:
    parser = add_command(commands, "build", "build an overlay for a board with Vitis and Vivado")
    add = parser.add_argument
    add("overlay", metavar="OVERLAY", help="a shipped overlay's name, or a TOML file")
    add("--board", required=True, help=", ".join(boards()))
    add("--out", metavar="DIR", help="the folder (default: build/OVERLAY-BOARD)")
    add("--dry-run", action="store_true", help="write the project, and run no tool")
    add("--clock", metavar="MHZ", type=float, help="the kernel's clock (default: the board's)")
    add("--mode", choices=MODES, default="hw", help="hw_emu is Vitis's emulation of an Alveo card")
    add(
        "--top",
        choices=list(TOPS),
        default="memory-mapped",
        help="axi-stream exports IP for a design of your own (default: %(default)s)",
    )
    add("--no-cosim", action="store_true", help="skip C/RTL co-simulation")
    add("--lenient", action="store_true", help="only warn of a missed II or an ignored pragma")
    add(
        "--force",
        action="store_true",
        help="replace files that you made or edited, and keep no earlier build",
    )
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> None:
    from .._flows import synthesis, vitis  # They would slow every command's start.

    board = board_named(arguments.board)
    overlay = Overlay.load(arguments.overlay)
    project = vitis.Project(
        overlay=overlay,
        board=board,
        clock_mhz=board.clock_mhz if arguments.clock is None else arguments.clock,
        top=arguments.top,
        mode=arguments.mode,
        cosim=not arguments.no_cosim,
        lenient=arguments.lenient,
    )
    folder = project.default_folder if arguments.out is None else user_path(arguments.out)
    built = vitis.build(project, folder, dry_run=arguments.dry_run, force=arguments.force)
    if built is None:
        print(f"Wrote the project. To build it: python3 {shlex.quote(str(folder / 'build.py'))}")
        return
    manifest = Manifest.read(built)
    if manifest.report is not None:
        print(report_table(synthesis.Report(**manifest.report)))
    caveat = (
        f", with the warnings in {built.with_suffix('.json').name}" if manifest.warnings else ""
    )
    print(f"Built {built} for {manifest.clock_mhz:g} MHz{caveat}.")
