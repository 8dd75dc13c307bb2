"""What the tools have made, as the manifest will tell it.

Nothing here fails a build. A file that took hours is kept even if its reports cannot be read.
"""

from __future__ import annotations

import contextlib
import math
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ...._support.errors import BuildError
from ...._tools import system
from ...._tools.runner import WORK, Runner
from ...._tools.system import say
from . import clocks, reports
from .results import EMULATION_CONFIG

HLS_REPORT = "hls/syn/report/csynth.xml"
IP = "hls/impl/ip/component.xml"
ARCHIVE = "ip.zip"
BITSTREAM = "vivado/ntru.runs/impl_1/top_wrapper.bit"
HANDOFF = "vivado/ntru.gen/sources_1/bd/top/hw_handoff/top.hwh"
CLOCK, TIMING, UTILIZATION = "clock_hz.txt", "timing.rpt", "utilization.rpt"
XCLBIN = "packaged.xclbin"

_HANDOFF_BYTES = 8 * system.MIB


class Outcome:
    def __init__(self, runner: Runner, blank: Mapping[str, Any]) -> None:
        self._runner = runner
        self._files: dict[str, Path] = {}  # By suffix.
        self._others: dict[str, Path] = {}  # By name.
        self._report = dict(blank["report"])  # Its compute_units are all of the design's.
        self._manifest = {**blank, "target_mhz": blank["clock_mhz"], "timing": "unknown"}
        self._manifest.update(missed_ii={}, warnings=[])

    def warn(self, text: str) -> None:
        say(f"warning: {text}")
        self._manifest["warnings"].append(text)

    def miss_interval(self, stage: str, interval: int | None) -> None:
        self._manifest["missed_ii"][stage] = interval

    def add_ip(self) -> None:
        archive = self._runner.work / ARCHIVE
        if not archive.exists():  # A second one would differ in its dates.
            ip = (self._runner.work / IP).parent
            Path(shutil.make_archive(f"{archive}.new", "zip", ip)).replace(archive)
        self._files[".zip"] = archive
        with self._or_warning("timing is unchecked"):
            period = reports.hls_period_ns(self._read(HLS_REPORT))
            limit = math.floor(1e4 / period) / 10 if period > 0 else math.inf
            self._reach(limit, "HLS estimates that the IP runs at {} MHz, so clock it no faster")

    def add_bitstream(self) -> None:
        work = self._runner.work
        self._files = {".bit": work / BITSTREAM, ".hwh": work / HANDOFF}
        mhz = self._manifest["clock_mhz"]
        with self._or_warning(f"the clock is taken to be {mhz:g} MHz"):
            mhz = reports.clock_mhz(self._read(CLOCK))
            self._manifest.update(clock_mhz=mhz, target_mhz=mhz)
        with self._or_warning("timing is unchecked, so run `ntru-accel selftest` on the board"):
            setup = self._report["slack_ns"] = reports.slacks_ns(self._read(TIMING))[0]
            remedy = "the build is kept and runs at {0} MHz, as would one with --clock {0}"
            self._reach(mhz if setup >= 0 else self._slow_handoff(mhz, setup), remedy)
        with self._or_warning("the routed area is unknown"):
            self._report.update(reports.vivado_area(self._read(UTILIZATION)))
            self._report["scope"] = "the whole routed design: all units and interconnect"

    def add_xclbin(self) -> None:
        self._files[".xclbin"] = self._runner.work / XCLBIN
        if self._manifest["mode"] == "hw_emu":
            self._others[EMULATION_CONFIG] = self._runner.work / EMULATION_CONFIG
            self._manifest["timing"] = None
            return
        # The linker itself fails on any clock that it cannot lower.
        with self._or_warning("it may run at less than the clock that was asked for"):
            reached = reports.kernel_clock_mhz(self._files[".xclbin"])
            self._reach(reached, "the build is kept, and XRT runs it at {} MHz")
        with contextlib.suppress(BuildError):  # Not every release writes it.
            self._report.update(reports.kernel_area(self._read("link/**/*kernel_util_routed.rpt")))
            self._report["scope"] = "all routed compute units, without the platform"

    def hold_fault(self) -> str | None:
        """Why no clock would make the bitstream work, if the report shows that."""
        with contextlib.suppress(BuildError):
            _, hold, pulse = reports.slacks_ns(self._read(TIMING))
            if min(hold, pulse) < 0:
                return (
                    f"missed timing: hold slack is {hold} ns and pulse-width slack {pulse} ns. "
                    "Another --clock gives another placement"
                )
        return None

    def files(self) -> dict[str, Path]:
        """By the names that they are to have: the manifest, then the main file."""
        self._complete_report()
        self._manifest["report"] = None if self._report["scope"] is None else self._report
        self._manifest["sha256"] = {s: system.sha256_of(path) for s, path in self._files.items()}
        manifest = self._runner.work / "built-manifest.json"
        system.write_table(manifest, self._manifest)
        named = {".json": manifest, **self._files}.items()
        return {**{self._manifest["overlay"] + s: path for s, path in named}, **self._others}

    def _complete_report(self) -> None:
        if self._manifest.get("flow") == "vivado":
            self._report["tool"] = "Vivado"
            with contextlib.suppress(BuildError):  # The lack of that report has had its warning.
                self._report["tool"] += f" {reports.vivado_version(self._read(UTILIZATION))}"
            return
        self._report["tool"] = "Vitis"
        with self._or_warning("HLS's figures are unknown"):
            self._report["tool"] += f" {reports.hls_version(self._read(HLS_REPORT))}"
            if self._report["scope"] is None:
                self._report.update(reports.hls_area(self._read(HLS_REPORT)), compute_units=1)
                self._report["scope"] = (
                    "one compute unit with its AXI adapters, as HLS estimates it"
                )

    def _reach(self, mhz: float, remedy: str) -> None:
        target = self._manifest["target_mhz"]
        self._manifest.update(timing="met" if mhz >= target else "lowered")
        if mhz < target:
            self._manifest["clock_mhz"] = mhz
            self.warn(f"missed timing at {target:g} MHz: {remedy.format(f'{round(mhz, 1):g}')}")

    def _slow_handoff(self, mhz: float, setup_ns: float) -> float:
        limit_mhz = 1000 / (1000 / mhz - setup_ns)
        handoff = system.read_text(self._files[".hwh"], _HANDOFF_BYTES)
        handoff, slower = clocks.slowed(handoff, self._report["family"], mhz, limit_mhz)
        self._files[".hwh"] = self._runner.work / "slowed.hwh"
        self._files[".hwh"].write_bytes(handoff.encode())
        return slower

    def _read(self, pattern: str) -> str:
        """Every report has its summary first."""
        path = self._runner.find(pattern)
        if path is None:
            raise BuildError(f"the tools left no {WORK}/{pattern}")
        return system.read_part(path)

    @contextlib.contextmanager
    def _or_warning(self, consequence: str) -> Iterator[None]:
        try:
            yield
        except BuildError as failure:
            self.warn(f"{failure}: {consequence}")
