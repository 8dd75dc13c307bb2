"""The steps of a build, from C simulation to the manifest."""

from __future__ import annotations

import hashlib
import json
import re
import shutil
from pathlib import Path
from typing import Any, NamedTuple

from . import reports
from .runner import Failure, Runner, locked, require, runner_for, say

SETTINGS = Path("flow", "project.json")

_FIRST_CONFIG_YEAR = 2024
_QUOTED_FAULTS = 5
_HLS_REPORT = "hls/syn/report/csynth.xml"
_HLS_SCOPE = "one compute unit with its AXI adapters, as HLS estimates it"


class Outcome(NamedTuple):
    files: dict[str, Path]  # By suffix.
    clock_mhz: float
    report: dict[str, Any]


def build(project: Path) -> Path:
    """Build the project in that folder, and return the path of its main file."""
    project = project.resolve()
    settings = json.loads((project / SETTINGS).read_text(encoding="utf-8"))
    finish, programs = _ENDINGS[settings["product"]]
    require(*programs)
    with locked(project), runner_for(project) as runner:
        _synthesise(runner, settings)
        outcome = finish(runner, settings)
        release = reports.hls_version(runner.read(_HLS_REPORT))
        return _publish(project, settings["manifest"], outcome, f"Vitis {release}")


def _synthesise(runner: Runner, settings: dict[str, Any]) -> None:
    takes_config = _takes_config(runner)
    if not takes_config:
        require("vitis_hls")

    def run(step: str) -> str:
        if not takes_config:
            return runner.run(step, "vitis_hls", "-f", "hls.tcl", NTRU_HLS_STEPS=step)
        command = ("v++", "-c") if step == "csynth" else ("vitis-run", f"--{step}")
        options = ("--mode", "hls", "--config", "hls_config.cfg", "--work_dir", "work")
        return runner.run(step, *command, *options)

    if not re.search(r"passed \d+ calls", run("csim")):
        raise runner.failure("csim", "the bench did not pass")

    log = run("csynth")
    faults = [f"missed II: {line}" for line in reports.missed_intervals(log)]
    faults += [f"ignored pragma: {line}" for line in reports.ignored_pragmas(log)]
    if faults and not settings["lenient"]:
        remedy = "A lower --clock may meet II; --lenient builds the slower design as it is"
        raise runner.failure("csynth", "\n".join([*faults[:_QUOTED_FAULTS], remedy]))
    for fault in faults:
        say(f"warning: {fault}")

    if settings["cosim"] and "co-simulation finished: PASS" not in run("cosim"):
        raise runner.failure("cosim", "the bench did not pass on the RTL")
    run("package")


def _takes_config(runner: Runner) -> bool:
    if shutil.which("vitis-run") is None or shutil.which("v++") is None:
        return False
    year = re.search(r"\bv(20\d\d)\.\d", runner.run("version", "v++", "--version"))
    return year is None or int(year[1]) >= _FIRST_CONFIG_YEAR


def _export_ip(runner: Runner, settings: dict[str, Any]) -> Outcome:
    wanted = settings["manifest"]["clock_mhz"]
    period = reports.hls_period_ns(runner.read(_HLS_REPORT))
    if period > 1000 / wanted:
        raise _missed_timing(runner, "csynth", wanted, 1000 / period)
    ip = runner.find("hls/impl/ip/component.xml").parent
    archive = shutil.make_archive(str(runner.work / "ip"), "zip", ip)
    return Outcome({".zip": Path(archive)}, wanted, _hls_estimate(runner))


def _make_bitstream(runner: Runner, settings: dict[str, Any]) -> Outcome:
    runner.run("vivado", "vivado", "-mode", "batch", "-source", "block_design.tcl")
    clock_mhz = round(float(runner.read("clock_hz.txt")) / 1e6, 3)
    setup, hold, pulse = reports.slacks_ns(runner.read("timing.rpt"))
    if setup < 0:
        raise _missed_timing(runner, "vivado", clock_mhz, 1000 / (1000 / clock_mhz - setup))
    if min(hold, pulse) < 0:
        reason = f"missed timing: hold slack is {hold} ns and pulse-width slack {pulse} ns"
        raise runner.failure("vivado", f"{reason}. Another --clock gives another placement")
    files = {
        ".bit": runner.find("vivado/ntru.runs/impl_1/top_wrapper.bit"),
        ".hwh": runner.find("vivado/ntru.gen/sources_1/bd/top/hw_handoff/top.hwh"),
    }
    report = reports.vivado_area(runner.read("utilization.rpt"))
    report.update(scope="the whole routed design: all units and interconnect", slack_ns=setup)
    return Outcome(files, clock_mhz, report)


def _link_xclbin(runner: Runner, settings: dict[str, Any]) -> Outcome:
    mode, wanted = settings["manifest"]["mode"], settings["manifest"]["clock_mhz"]
    platform = ("--platform", settings["platform"])
    options = ("-t", mode, *platform, "--temp_dir", "work/link")
    kernel = str(runner.find("*.xo", "hls/impl/*.xo", "**/*.xo").relative_to(runner.place))
    linked, packaged = "work/linked.xclbin", "work/packaged.xclbin"
    runner.run("link", "v++", "-l", *options, "--config", "link.cfg", "-o", linked, kernel)
    runner.run("xclbin", "v++", "-p", linked, *options, "-o", packaged)
    files = {".xclbin": runner.find("packaged.xclbin")}
    if mode == "hw_emu":
        runner.run("emconfig", "emconfigutil", *platform, "--od", "work")
        shutil.copy(runner.find("emconfig.json"), runner.project)
        return Outcome(files, wanted, _hls_estimate(runner))

    # The linker itself fails on any clock that it cannot lower.
    reached = reports.kernel_clock_mhz(files[".xclbin"].read_bytes())
    if reached < wanted:
        raise _missed_timing(runner, "link", wanted, reached)
    try:
        report = reports.kernel_area(runner.read("link/**/*kernel_util_routed.rpt"))
    except Failure:  # Not every release writes it, and it is not worth the hours just spent.
        return Outcome(files, reached, _hls_estimate(runner))
    report.update(scope="all routed compute units, without the platform")
    return Outcome(files, reached, report)


_ENDINGS = {
    "ip": (_export_ip, ()),
    "bitstream": (_make_bitstream, ("vivado",)),
    "xclbin": (_link_xclbin, ("v++",)),
}


def _hls_estimate(runner: Runner) -> dict[str, Any]:
    return {**reports.hls_area(runner.read(_HLS_REPORT)), "scope": _HLS_SCOPE}


def _missed_timing(runner: Runner, step: str, wanted: float, reached: float) -> Failure:
    reason = f"missed timing at {wanted:g} MHz: build again with --clock {int(reached)} or less"
    return runner.failure(step, reason)


def _publish(project: Path, blank: dict[str, Any], outcome: Outcome, tool: str) -> Path:
    """An earlier build's files stay until now. If this is cut short, a checksum will show it."""
    name: str = blank["overlay"]
    checksums = {}
    for suffix, source in outcome.files.items():
        shutil.copyfile(source, project / (name + suffix))
        checksums[suffix] = hashlib.sha256(source.read_bytes()).hexdigest()
    report = {**blank["report"], **outcome.report, "tool": tool}
    manifest = {**blank, "clock_mhz": outcome.clock_mhz, "sha256": checksums, "report": report}
    (project / f"{name}.json").write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")
    return project / (name + next(iter(outcome.files)))
