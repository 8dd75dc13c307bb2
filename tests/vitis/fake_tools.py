"""Stands in for AMD's programs: fake_tools.py PROGRAM ARGUMENT...

It records its command, runs Tcl in tclsh, and answers from the samples in FAKE_FOLDER. Those have
the layout of real reports and invented figures.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

FOLDER = Path(os.environ["FAKE_FOLDER"])
TCL_STEPS = {"csim_design": "csim", "csynth_design": "csynth", "cosim_design": "cosim"}


def leave(path, sample=None):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    if sample is None:
        Path(path).write_text(f"the contents of {Path(path).suffix}")
    elif (FOLDER / sample).exists():
        shutil.copyfile(FOLDER / sample, path)


def begin(step):
    """Record a step, and meet the fault that the environment has for it."""
    record("steps.jsonl", step)
    if step == os.environ.get("FAKE_HANG"):
        print("Phase 3 Routing", flush=True)
        (FOLDER / "pid").write_text(str(os.getpid()))
        time.sleep(60)
    if step == os.environ.get("FAKE_KILL"):
        os.kill(os.getppid(), signal.SIGKILL)
    if step in map(os.environ.get, ("FAKE_FAIL", "FAKE_KILL")):
        sys.exit("ERROR: no licence")


def hls_step(step, output_format=None):
    begin(step)
    if step in ("cosim", "package"):
        assert Path("work/hls/syn").is_dir()
    if step == "package":
        leave("work/ntru_kernel.xo" if output_format == "xo" else "work/hls/impl/ip/component.xml")
        return
    print((FOLDER / f"{step}.log").read_text())
    if step == "csynth":
        leave("work/hls/syn/report/csynth.xml", "csynth.xml")


def tcl(script):
    command = ["tclsh", Path(__file__).with_name("stand_ins.tcl"), script]
    outcome = subprocess.run(command, capture_output=True, text=True, timeout=60)
    if outcome.returncode:
        sys.exit(f"ERROR: {outcome.stderr}")
    calls = [line.split("\t")[1:] for line in outcome.stdout.splitlines()]
    record("tcl.jsonl", *calls)
    return calls


def record(name, *calls):
    with (FOLDER / name).open("a") as file:
        file.writelines(json.dumps(call) + "\n" for call in calls)


def link(config, output):
    wanted = re.search(r"^kernel_frequency=(\d+)$", Path(config).read_text(), re.MULTILINE)[1]
    command = [FOLDER / "linked_xclbin", os.environ.get("FAKE_MHZ", wanted)]
    Path(output).write_bytes(subprocess.check_output(command, timeout=60))
    leave("work/link/reports/link/imp/impl_1_kernel_util_routed.rpt", "kernel_util_routed.rpt")


def main(program, *arguments):
    def value(option):
        return arguments[arguments.index(option) + 1]

    record("commands.jsonl", [program, *arguments])
    if re.search(r"[^\w./-]", os.getcwd()):
        sys.exit("ERROR: the project's path has an illegal character")
    if "--version" in arguments:
        print(f"****** v++ v{os.environ['FAKE_RELEASE']} (64-bit)")
    elif program == "vitis_hls":
        for name, *words in tcl(value("-f")):
            if name in TCL_STEPS:
                hls_step(TCL_STEPS[name])
            elif name == "export_design":
                hls_step("package", words[-1])
    elif program == "vivado":
        begin("board" if value("-source") == "board.tcl" else "vivado")
        for name, *words in tcl(value("-source")):
            if name.startswith("report_"):
                leave(words[-1], Path(words[-1]).name)
            elif name == "launch_runs" and "FAKE_NO_BITSTREAM" not in os.environ:
                leave("work/vivado/ntru.runs/impl_1/top_wrapper.bit")
                leave("work/vivado/ntru.gen/sources_1/bd/top/hw_handoff/top.hwh", "top.hwh")
    elif program == "platforminfo":
        begin("platform")
        if os.environ.get("FAKE_LACKS") == "platform":
            sys.exit("ERROR: No platform found")
    elif program == "emconfigutil":
        leave(Path(value("--od"), "emconfig.json"))
    elif "--mode" in arguments:
        config = Path(value("--config")).read_text()
        assert all(map(os.path.isfile, re.findall(r"^\w+\.file=(.*)", config, re.MULTILINE)))
        step = "csynth" if program == "v++" else arguments[0].removeprefix("--")
        hls_step(step, re.search(r"package.output.format=(\w+)", config)[1])
    elif "-l" in arguments:
        begin("link")
        assert Path(arguments[-1]).is_file()
        link(value("--config"), value("-o"))
    else:
        begin("xclbin")
        shutil.copyfile(value("-p"), value("-o"))


if __name__ == "__main__":
    main(*sys.argv[1:])
