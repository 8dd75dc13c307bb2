"""`ntru-accel synth`."""

from __future__ import annotations

import argparse
import dataclasses
import json
from pathlib import Path
from typing import TYPE_CHECKING

from .._hardware import Overlay
from .options import Commands, add_command

if TYPE_CHECKING:
    from .._flows.synthesis import Report


def register(commands: Commands) -> None:
    parser = add_command(commands, "synth", "measure an overlay's area with Yosys")
    add = parser.add_argument
    add("overlay", metavar="OVERLAY", help="a shipped overlay's name, or a TOML file")
    add("--family", default="xc7", help="xc7 for 7 series (the default), or xcup for UltraScale+")
    add("--json", action="store_true", help="print JSON instead of a table")
    add("--verilog", metavar="DIR", type=Path, help="also write there what `export` writes")
    add(
        "--force",
        action="store_true",
        help="let --verilog replace files that it did not write, or that were edited since",
    )
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> None:
    # The lowering would slow every command's start.
    from .._flows import synthesis, verilog_export

    synthesis.check_family(arguments.family)
    overlay = Overlay.load(arguments.overlay)
    if arguments.verilog is not None:  # First, so that a bad folder does not cost a synthesis.
        verilog_export.export(overlay, arguments.verilog, force=arguments.force)
    report = synthesis.synthesise(overlay, arguments.family)
    fields = dataclasses.asdict(report)
    print(json.dumps(fields, indent=2) if arguments.json else report_table(report))


def report_table(report: Report) -> str:
    memory = "" if report.lut_memory is None else f"{report.lut_memory:,} of them as memory"
    rows = [
        ("LUT", f"{report.lut:,}", memory),
        ("FF", f"{report.ff:,}", ""),
        ("BRAM18", f"{report.bram18:,}", ""),
        ("DSP", f"{report.dsp:,}", ""),
    ]
    if report.logic_delay_ns is not None:
        rows.append(("Logic delay", f"{report.logic_delay_ns:.2f}", "ns, without routing"))
    if report.slack_ns is not None:
        rows.append(("Slack", f"{report.slack_ns:.2f}", "ns, routed"))
    return "\n".join(
        [
            f"{report.overlay} on {report.family} (origin: {report.origin}; {report.tool})",
            *(f"  {label:<12}{value:>8}  {note}".rstrip() for label, value, note in rows),
            f"Scope: {report.scope}.",
        ]
    )
