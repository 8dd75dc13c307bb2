"""Runs the cases in cases/ on the real pynq and the real XRT, with an emulated FPGA behind each.

Each runtime has a process of its own: pynq needs NumPy 1.x, and XRT reads its settings only once.
A case that guards against another project's public failure names its reports.

With pynq, `Overlay`, the .hwh parser, `allocate`, `MMIO` and `Clocks` are real, and a `pynq.Device`
is emulated. For open-flow builds `EmbeddedDevice` is real too, and /dev/mem and the FPGA manager
lead to the simulator of target `bits`. With XRT, only the back end that would talk to the card's
driver is emulated. The tests write their own .hwh and .xclbin files.

Transfers of 16 KiB (Xilinx/PYNQ#808) need no case: there is no AXI DMA core with its 14-bit length.
"""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import ntru_accel as na
from ntru_accel._flows import verilator
from ntru_accel._tools import programs as tools
from ntru_accel._tools.cache import cached
from support import ROOT, require, unavailable
from tiny_build import tiny_build

CASES = Path(__file__).with_name("cases")
XRT_HEADERS = Path("/usr/include/xrt")
XRT_PACKAGES = "libxrt-dev libprotobuf-dev libboost-filesystem1.74-dev uuid-dev"


def run_cases(python, runtime, files, **variables):
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("XILINX_", "XCL_", "XRT_", "PYNQ_", "PYTEST_"))
    }
    folders = CASES, ROOT / "tests", ROOT / "host"  # This tree's package, whichever is installed.
    environment |= {"PYTHONPATH": os.pathsep.join(map(str, folders)), **variables}
    command = [python, "-m", "pytest", "-q", "--noconftest", "-p", "no:cacheprovider"]
    command += ["-p", "fabric", "-p", f"emulated_{runtime}", "-W", "ignore::DeprecationWarning"]
    command += ["-W", "error::pytest.PytestUnraisableExceptionWarning"]
    command += ["-W", "error:cannot tell"]
    outcome = subprocess.run(
        [*command, *(CASES / file for file in files)],
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=850,
    )
    print(outcome.stdout)
    assert outcome.returncode == 0


def python_with_pynq(version):
    folder = ROOT / f".venv-pynq-{version}"
    if not (folder / "installed.stamp").exists():
        unavailable(f"pynq {version} is not installed: make {folder.name}/installed.stamp")
    return folder / "bin" / "python"


@pytest.fixture
def xrt_root():
    """A folder for XILINX_XRT, with our back end in the place of Vitis's hardware emulation."""
    version = XRT_HEADERS / "version.h"
    if not version.exists() or '"2.13.' not in version.read_text():
        unavailable(f"the back end needs Debian 12's XRT 2.13: apt install {XRT_PACKAGES}")
    source = CASES / "xrt_back_end.cpp"

    def build(folder):
        (folder / "lib").mkdir()
        stock = ["-Wl,--whole-archive", "-l:libxrt_swemu.a", "-Wl,--no-whole-archive"]
        libraries = ["-lxrt_coreutil", "-lprotobuf", "-lboost_filesystem", "-luuid"]
        flags = ["-std=c++17", "-shared", "-fPIC", "-Wl,--allow-multiple-definition"]
        output = ["-o", folder / "lib" / "libxrt_hwemu.so.2"]
        arguments = [*flags, "-isystem", XRT_HEADERS, source, *stock, *libraries, *output]
        tools.CXX.run(arguments, deadline=600)

    return cached("xrt-back-end", [source, version, Path(__file__)], build)


@pytest.mark.parametrize("version", ["3.0.1", "4.0.0"])
def test_pynq(version):
    run_cases(python_with_pynq(version), "pynq", ["shared_cases.py", "pynq_cases.py"])


@pytest.mark.parametrize("version", ["3.0.1", "4.0.0"])
def test_pynq_on_a_pynq_z2(version):
    tiny = str(tiny_build().bitstream)
    run_cases(python_with_pynq(version), "z2", ["z2_cases.py"], TINY_BITSTREAM=tiny)


def test_pynq_drives_the_rtl():
    python = python_with_pynq("3.0.1")
    require(tools.CLANG, tools.VERILATOR)
    library = verilator.build(na.Overlay.load("sparse-16"))
    run_cases(python, "pynq", ["rtl_cases.py"], RTL_LIBRARY=str(library))


def test_xrt(xrt_root):
    files = ["shared_cases.py", "xrt_cases.py"]
    settings = {"XILINX_XRT": str(xrt_root), "XCL_EMULATION_MODE": "hw_emu"}
    # Spoil freed memory, so that a handle left for XRT's exit handlers always crashes.
    settings["GLIBC_TUNABLES"] = "glibc.malloc.perturb=165:glibc.malloc.tcache_count=0"
    run_cases(sys.executable, "xrt", files, **settings)


@pytest.mark.parametrize(
    ("root", "cause"), [("", "XILINX_XRT is not set"), ("nowhere", "there is no nowhere/lib/")]
)
def test_xrt_that_is_not_set_up_gives_our_error_and_does_not_abort(xrt_root, root, cause, tmp_path):
    environment = {name: value for name, value in os.environ.items() if name != "XILINX_XRT"}
    outcome = subprocess.run(
        [sys.executable, "-m", "ntru_accel", "selftest", "--target", "xrt"],
        env=environment | ({"XILINX_XRT": root} if root else {}),
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert outcome.returncode == 1
    assert cause in outcome.stderr
    assert "setup.sh" in outcome.stderr
