"""The steps of a build, from the prerequisites to the manifest."""

from __future__ import annotations

import contextlib
import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ...._support.errors import BuildError, MissingTool
from ...._tools import system
from ...._tools.runner import WORK, Runner, Step
from ...._tools.system import say
from . import clocks, outcomes, reports, results
from .outcomes import Outcome
from .place import runner_for

SETTINGS = Path("flow", "project.json")

_FIRST_CONFIG_YEAR = 2024
_QUOTED_FAULTS, _RECORDED_FAULTS, _FAULT_CHARACTERS = 5, 100, 500
_SYNTHESIS_LOG, _SYNTHESIS_LOG_BYTES = "csynth.log", 16 * system.MIB
_BENCH = ("bench.hpp", "_bench.cpp", "calls.txt")
_KERNEL_OBJECT = "**/*.xo"


class _HlsSteps(NamedTuple):
    csim: Step
    csynth: Step
    cosim: Step
    package: Step


def build(project: Path, *, lenient: bool = False, force: bool = False) -> Path:
    """Build the project in that folder, and return the path of its main file."""
    project = project.resolve()
    settings = read_settings(project)
    settings["lenient"] |= lenient
    product, uses_hls = settings["product"], settings["manifest"].get("flow") != "vivado"
    for program in _programs(settings):
        _require(program, "Vitis" if uses_hls else "Vivado")
    with runner_for(project) as runner:
        outcome = Outcome(runner, settings["manifest"])

        def prepare_for(last: Step) -> None:
            if not runner.is_finished(last):
                results.check_replaceable(project, settings, force=force)
                _check_installation(runner, settings)

        if uses_hls:
            hls = _hls_steps(runner, product)
            prepare_for(_later_steps(runner, settings, hls.package, outcome)[-1])
            _synthesise(runner, settings, hls, outcome)
            runner.finish(hls.package)
            # Anew, since the linker's command names what the packager has only now written.
            steps = _later_steps(runner, settings, hls.package, outcome)[1:]
        else:
            steps = [_block_design(outcome, sources=_sources(runner))]
            prepare_for(steps[-1])
        for step in steps:
            runner.finish(step)

        add = {"ip": outcome.add_ip, "bitstream": outcome.add_bitstream}
        add.get(product, outcome.add_xclbin)()
        files = outcome.files()
        results.publish(project, settings, files, force=force)
        return project / list(files)[1]


def read_settings(project: Path) -> dict[str, Any]:
    settings = system.read_table(project / SETTINGS)
    with contextlib.suppress(KeyError, TypeError):
        manifest = settings["manifest"]
        texts = settings["platform"], manifest["overlay"], manifest["board"], manifest["mode"]
        if (
            settings["product"] in results.SUFFIXES
            and all(isinstance(text, str) and "\0" not in text for text in texts)
            and all(isinstance(settings[key], bool) for key in ("cosim", "lenient"))
            and 0 < manifest["clock_mhz"] < 1000
            and manifest["report"]["family"] in clocks.FAMILIES
            and manifest["report"]["scope"] is None
        ):
            return settings
    raise BuildError(f"{project / SETTINGS} does not hold a project's settings: write it again")


def _programs(settings: Mapping[str, Any]) -> list[str]:
    programs = {"ip": [], "bitstream": ["vivado"], "xclbin": ["v++"]}[settings["product"]]
    return programs + ["emconfigutil"] * (settings["manifest"]["mode"] == "hw_emu")


def _require(program: str, suite: str = "Vitis") -> None:
    if shutil.which(program) is None:
        raise MissingTool(
            f"{program} is not on the PATH: install {suite} 2022.1 or later and source its "
            "settings64.sh (on Windows, run settings64.bat), or copy the project to a machine "
            "that has it and run build.py"
        )


def _check_installation(runner: Runner, settings: Mapping[str, Any]) -> None:
    """What the last steps need. For IP that is only the part, which the first step asks for."""
    platform = settings["platform"]
    if settings["product"] == "bitstream":
        runner.run(Step("board", _vivado("board.tcl")))
    elif settings["product"] == "xclbin" and shutil.which("platforminfo") is None:
        say(f"warning: without platforminfo, only the linker will tell if {platform} is installed")
    elif settings["product"] == "xclbin":
        remedy = (
            f"Install the development platform {platform}, or name its folder in "
            "PLATFORM_REPO_PATHS"
        )
        runner.run(Step("platform", ("platforminfo", "--platform", platform), remedy=remedy))


def _sources(runner: Runner) -> list[str]:
    return [
        path.relative_to(runner.project).as_posix()
        for path in (runner.project / "src").rglob("[!.]*[!~]")  # Not an editor's own files.
        if path.is_file()
    ]


def _hls_steps(runner: Runner, product: str) -> _HlsSteps:
    release, takes_config = _release(runner)
    scripts = ["hls_config.cfg"] if takes_config else ["hls.tcl", "settings.tcl"]
    sources = _sources(runner)
    kernel = [name for name in sources if not name.endswith(_BENCH)]

    def step(name: str, inputs: list[str], **details: Any) -> Step:
        details.update(inputs=scripts + inputs, release=release)
        if not takes_config:
            return Step(name, ("vitis_hls", "-f", "hls.tcl"), {"NTRU_HLS_STEPS": name}, **details)
        command = ("v++", "-c") if name == "csynth" else ("vitis-run", f"--{name}")
        options = ("--mode", "hls", "--config", "hls_config.cfg", "--work_dir", WORK)
        return Step(name, (*command, *options), **details)

    def bench(name: str, success: str, fault: str, **details: Any) -> Step:
        def check() -> str | None:
            return None if re.search(success, runner.end_of_log(name)) else fault

        return step(name, sources, check=check, **details)

    csynth = step(
        "csynth", kernel, reports=[outcomes.HLS_REPORT, _SYNTHESIS_LOG], clears=["hls", "hls.app"]
    )
    packaged = [_KERNEL_OBJECT if product == "xclbin" else outcomes.IP]
    packages = [outcomes.ARCHIVE, "ntru_kernel.xo"]
    passed_on_rtl = "co-simulation finished: PASS"
    return _HlsSteps(
        bench("csim", r"passed \d+ calls", "the bench did not pass"),
        csynth,
        bench("cosim", passed_on_rtl, "the bench did not pass on the RTL", after=[csynth]),
        step("package", [], after=[csynth], outputs=packaged, clears=packages),
    )


def _release(runner: Runner) -> tuple[str, bool]:
    """Its name, if it tells, and whether it takes hls_config.cfg."""
    release = ""
    if shutil.which("vitis-run") and shutil.which("v++"):
        runner.run(Step("version", ("v++", "--version")))
        found = re.search(r"\bv(20\d\d)(\.\d)+", runner.end_of_log("version"))
        release = found[0] if found else ""
        if found is None or int(found[1]) >= _FIRST_CONFIG_YEAR:
            return release, True
    _require("vitis_hls")
    return release, False


def _synthesise(
    runner: Runner, settings: Mapping[str, Any], hls: _HlsSteps, outcome: Outcome
) -> None:
    # The steps share one HLS project, which remembers the sources of any other design.
    if not runner.is_finished(hls.csynth):
        runner.forget(hls.csynth)
    runner.finish(hls.csim)
    runner.finish(hls.csynth)

    missed, faults = _faults_in(runner.work / _SYNTHESIS_LOG)
    if faults and not settings["lenient"]:
        quoted = faults[:_QUOTED_FAULTS]
        if unquoted := [each.stage for each in missed[_QUOTED_FAULTS:]]:
            quoted.append(f"missed II: also {', '.join(unquoted)}")
        remedy = "A lower --clock may meet II; --lenient goes on from here with the slower design"
        raise runner.failure("csynth", "\n".join([*quoted, remedy]))
    for each in missed:
        outcome.miss_interval(each.stage, each.interval)
    for fault in faults:
        outcome.warn(fault)

    if settings["cosim"]:
        runner.finish(hls.cosim)


def _faults_in(path: Path) -> tuple[list[reports.MissedInterval], list[str]]:
    try:
        log = system.read_text(path, _SYNTHESIS_LOG_BYTES)
    except BuildError:
        return [], [f"II is unchecked: the log is over {_SYNTHESIS_LOG_BYTES // system.MIB} MiB"]
    missed = reports.missed_intervals(log)[:_RECORDED_FAULTS]
    faults = [f"missed II: {each}" for each in missed]
    faults += [f"ignored pragma: {line}" for line in reports.ignored_pragmas(log)]
    return missed, [fault[:_FAULT_CHARACTERS] for fault in faults[:_RECORDED_FAULTS]]


def _later_steps(
    runner: Runner, settings: Mapping[str, Any], package: Step, outcome: Outcome
) -> list[Step]:
    """From `package` to the last."""
    if settings["product"] == "ip":
        return [package]
    if settings["product"] == "xclbin":
        return [package, *_linker_steps(runner, settings, package)]
    return [package, _block_design(outcome, after=[package])]


def _block_design(
    outcome: Outcome, *, sources: Sequence[str] = (), after: Sequence[Step] = ()
) -> Step:
    return Step(
        "vivado",
        _vivado("block_design.tcl"),
        inputs=["block_design.tcl", "board.tcl", "settings.tcl", *sources],
        after=after,
        outputs=[outcomes.BITSTREAM, outcomes.HANDOFF],
        clears=["vivado", outcomes.CLOCK, outcomes.TIMING, outcomes.UTILIZATION],
        check=outcome.hold_fault,
    )


def _linker_steps(runner: Runner, settings: Mapping[str, Any], package: Step) -> list[Step]:
    mode, platform = settings["manifest"]["mode"], ("--platform", settings["platform"])
    options = ("-t", mode, *platform, "--temp_dir", f"{WORK}/link")
    kernel = (runner.find(_KERNEL_OBJECT) or runner.work).relative_to(runner.project).as_posix()
    linked = f"{WORK}/linked.xclbin"
    link = Step(
        "link",
        ("v++", "-l", *options, "--config", "link.cfg", "-o", linked, kernel),
        inputs=["link.cfg"],
        after=[package],
        outputs=["linked.xclbin"],
        clears=["link", "linked.xclbin"],
    )
    command: tuple[str, ...] = ("v++", "-p", linked, *options, "-o", f"{WORK}/{outcomes.XCLBIN}")
    made = [outcomes.XCLBIN]
    xclbin = Step("xclbin", command, after=[link], outputs=made, clears=made)
    if mode != "hw_emu":
        return [link, xclbin]
    command, made = ("emconfigutil", *platform, "--od", WORK), [results.EMULATION_CONFIG]
    return [link, xclbin, Step("emconfig", command, after=[xclbin], outputs=made, clears=made)]


def _vivado(script: str) -> tuple[str, ...]:
    return "vivado", "-mode", "batch", "-source", script
