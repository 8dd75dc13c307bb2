"""`ntru-accel build`."""

from __future__ import annotations

import argparse
import json
import shlex
from pathlib import Path

from .._files import user_path
from .._flows.area_model import AreaOf
from .._flows.manifest import FLOWS, MODES, TOPS, Manifest, default_folder
from .._hardware import Overlay
from .._hardware.boards import Board
from .._support.errors import InvalidInput, MissingTool
from .options import SWEEP_FILE, Commands, add_command, board_choices
from .synth import report_table

_FORMAT = 1
# Each option's default, and the flows that take another value.
_FLOW_OPTIONS: dict[str, tuple[object, tuple[str, ...]]] = {
    "dry_run": (False, ("vitis", "vivado")),
    "platform": (None, ("vitis", "vivado")),
    "mode": ("hw", ("vitis",)),
    "top": ("memory-mapped", ("vitis",)),
    "no_cosim": (False, ("vitis",)),
    "lenient": (False, ("vitis",)),
    "seed": (1, ("open",)),
    "seeds": (None, ("open",)),
}


def register(commands: Commands) -> None:
    parser = add_command(
        commands, "build", "build an overlay for a board, with AMD's tools or open ones"
    )
    add = parser.add_argument
    add("overlay", metavar="OVERLAY", help="a shipped overlay's name, or a TOML file")
    add("--board", required=True, help=board_choices())
    add("--platform", help="a Vitis platform or a Vivado board part, in place of the board's own")
    add("--out", metavar="DIR", help="the folder (default: build/OVERLAY-BOARD)")
    add(
        "--flow",
        choices=FLOWS,
        default="vitis",
        help="vitis takes the C++; vivado and open take our Verilog (default: %(default)s)",
    )
    add("--json", action="store_true", help="print JSON instead of a table")
    add("--seed", metavar="N", type=int, default=1, help="the open flow's first placement seed")
    add("--seeds", metavar="N", type=int, help="try so many seeds (default: until one is good)")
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
        "--sweep-file",
        metavar="FILE",
        help=f"explore's measurements, which decide what fits (default: {SWEEP_FILE}, if any)",
    )
    add(
        "--force",
        action="store_true",
        help="replace files that you made or edited, and keep no earlier build",
    )
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> None:
    for option, (default, flows) in _FLOW_OPTIONS.items():
        if arguments.flow not in flows and getattr(arguments, option) != default:
            flag = option.replace("_", "-")
            raise InvalidInput(f"--{flag} is only for --flow {' or '.join(flows)}")
    if arguments.json and arguments.dry_run:
        raise InvalidInput("--json describes a finished build, so it does not go with --dry-run")
    board, overlay = Board.load(arguments.board), Overlay.load(arguments.overlay)
    if (platform := arguments.platform) is not None:
        # The tools run in the project's folder.
        is_file = platform.lower().endswith(".xpfm")
        board = board.replace(platform=str(user_path(platform).absolute()) if is_file else platform)
    build = _with_open_tools if arguments.flow == "open" else _with_amd_tools
    if built := build(overlay, board, _areas(arguments.sweep_file), arguments):
        print((_as_json if arguments.json else _as_text)(built, Manifest.read(built)))


def _areas(sweep_file: str | None) -> AreaOf:
    from ..explore import known_areas

    if sweep_file is not None:
        return known_areas(sweep_file, missing_ok=False)
    try:
        return known_areas(SWEEP_FILE)
    except InvalidInput:  # It only happens to have that name.
        return known_areas(None)


def _with_open_tools(
    overlay: Overlay, board: Board, areas: AreaOf, arguments: argparse.Namespace
) -> Path:
    from .._flows.xc7 import flow  # The flows would slow every command's start.

    request = flow.Request(
        overlay=overlay,
        board=board,
        clock_mhz=arguments.clock,
        first_seed=arguments.seed,
        seeds=arguments.seeds,
        area_of=areas,
    )
    folder = default_folder(overlay, board) if arguments.out is None else user_path(arguments.out)
    return flow.build(request, folder, force=arguments.force)


def _with_amd_tools(
    overlay: Overlay, board: Board, areas: AreaOf, arguments: argparse.Namespace
) -> Path | None:
    from .._flows import vitis, vivado

    clock = board.clock_mhz if arguments.clock is None else arguments.clock
    project: vitis.Project | vivado.Project
    if arguments.flow == "vivado":
        project = vivado.Project(overlay=overlay, board=board, clock_mhz=clock, area_of=areas)
    else:
        project = vitis.Project(
            overlay=overlay,
            board=board,
            clock_mhz=clock,
            area_of=areas,
            top=arguments.top,
            mode=arguments.mode,
            cosim=not arguments.no_cosim,
            lenient=arguments.lenient,
        )
    folder = project.default_folder if arguments.out is None else user_path(arguments.out)
    try:
        built = vitis.build(project, folder, dry_run=arguments.dry_run, force=arguments.force)
    except MissingTool as error:
        if board.family != "xc7" or arguments.top != "memory-mapped":
            raise
        raise MissingTool(f"{error}. `--flow open` builds for it with no AMD tool") from None
    if built is None:
        print(f"Wrote the project. To build it: python3 {shlex.quote(str(folder / 'build.py'))}")
    return built


def _as_json(built: Path, manifest: Manifest) -> str:
    keys = ("overlay", "board", "flow", "clock_mhz", "estimated_mhz", "hold_violations", "seed")
    report = manifest.report or {}
    facts = {
        "format_version": _FORMAT,
        "bitstream": str(built.absolute()),
        "manifest": str(built.with_suffix(".json").absolute()),
        **{key: getattr(manifest, key) for key in (*keys, "warnings")},
        **{key: report.get(key) for key in ("origin", "lut", "ff", "bram18", "dsp", "slack_ns")},
    }
    return json.dumps(facts, indent=2)


def _as_text(built: Path, manifest: Manifest) -> str:
    from .._flows.synthesis import Report

    lines = [] if manifest.report is None else [report_table(Report(**manifest.report))]
    if manifest.estimated_mhz is not None:
        lines.append(
            f"Seed {manifest.seed} is proved, and has no hold violation. The timing estimate is "
            f"{manifest.estimated_mhz:g} MHz, with no margin."
        )
    name = built.with_suffix(".json").name
    caveat = f", with the warnings in {name}" if manifest.warnings else ""
    return "\n".join([*lines, f"Built {built} for {manifest.clock_mhz:g} MHz{caveat}."])
