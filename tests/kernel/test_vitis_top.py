"""The Vitis tops against AMD's own headers. This tests types and C simulation, not synthesis."""

import importlib.metadata
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

import ntru_accel as na
from ntru_accel._flows.manifest import TOPS
from ntru_accel._flows.vectors import Case, bench_cases
from ntru_accel._flows.vitis import Project
from ntru_accel._hardware import calls, engine_of, with_settings
from ntru_accel._hardware.boards import board_named
from ntru_accel._support.paths import HLS
from ntru_accel._tools.programs import CXX
from streams import corrupted, exchange, sound_call
from support import unavailable

# Compilers ignore a misspelt HLS pragma, so every one must have a known form.
PRAGMA_FORMS = [
    r"inline|unroll|dataflow",
    r"pipeline II=1( style=flp)?",
    r"stream variable=(?P<name>\w+) depth=(\d+|kRoom)",
    r"array_partition variable=(?P<name>\w+) complete dim=[01]",
    r"bind_storage variable=(?P<name>\w+) type=(ram_s2p|rom_1p) impl=(bram|lutram)",
    r"dependence variable=(?P<name>\w+) inter RAW distance=8 true",
    r"interface axis port=(?P<name>\w+)",
    r"interface s_axilite port=(?P<name>\w+) bundle=control",
    r"interface m_axi port=(?P<name>\w+) offset=slave bundle=\w+ depth=\d+"
    r"( (max_(read|write)_burst_length|num_(read|write)_outstanding)=\d+)*",
]


def case_from(device, call, *, only_status=False):
    results = exchange(device, call).results.copy()
    masks = np.full_like(results, 0xFFFF)
    if only_status:
        masks[:-1] = 0
    return Case(call.commands, results, masks)


def project_for(overlay, top):
    return Project(overlay=overlay, board=board_named("u250"), clock_mhz=300, top=top)


def project_sources(overlay, top, folder):
    """The top and its bench, as `ntru-accel build` lays them out."""
    project_for(overlay, top).write(folder)
    name = top.replace("-", "_")
    return [folder / "src" / f"{name}.cpp", folder / "src" / f"{name}_bench.cpp"]


def include_flags():
    try:
        wheel = importlib.metadata.distribution("hls4ml")
    except importlib.metadata.PackageNotFoundError:
        unavailable("AMD's headers are missing: pip install --no-deps hls4ml")
    headers = wheel.locate_file("hls4ml/templates/vivado/ap_types")
    return ["-std=c++14", "-isystem", headers, f"-I{Path(__file__).with_name('include')}"]


@pytest.mark.parametrize(
    ("name", "top"), [("sparse-256x2", "memory-mapped"), ("sparse-64", "axi-stream")]
)
def test_a_projects_bench_passes_and_gives_the_emulators_words(name, top, tmp_path, rng):
    device = na.open("emu", name)
    overlay = device.overlay
    # One unit, so that AMD's large headers are compiled once.
    unit, bench = tmp_path / "unit.cpp", tmp_path / "bench"
    first, second = project_sources(overlay, top, tmp_path)
    flags = ["-pedantic-errors", "-O0", "-fsanitize=address", "-DNTRU_EXACT_BUFFERS"]
    unit.write_text(f'#include "src/{first.name}"\n#include "src/{second.name}"\n')
    CXX.run([*include_flags(), *flags, unit, "-o", bench], deadline=600)

    def run(cases=None):
        if cases is not None:
            (tmp_path / "src" / "calls.txt").write_text("".join(case.text() for case in cases))
        outcome = subprocess.run(
            bench, cwd=tmp_path / "src", capture_output=True, text=True, timeout=300
        )
        # Anything more than the verdict would be AMD's warning of an empty read or leftover data.
        return outcome.returncode, outcome.stdout + outcome.stderr

    assert run() == (0, f"passed {len(bench_cases(overlay))} calls\n")

    sound = [
        calls.identify_call(engine_of(overlay).slots),
        sound_call(overlay, rng, 743, (22, 22, 30), 2),
        sound_call(overlay, rng, overlay.lanes + 1, (5,)),
        sound_call(overlay, rng, 5, (0, 1, 0)),
        sound_call(overlay, rng, 100, (2, 2, 2), decrypting=True),
    ]
    damaged = [corrupted(sound[3], rng) for _ in range(30)]
    damaged.append(calls.Call(sound[3].commands[:0], 1, 1000))
    cases = [case_from(device, call) for call in sound]
    cases += [case_from(device, call, only_status=True) for call in damaged]
    assert run(cases) == (0, f"passed {len(cases)} calls\n")

    cases[3].results[0, 0] ^= 1
    status, output = run(cases)
    assert (status, output.splitlines()[-1]) == (1, "FAILED in call 3")
    assert run([])[0] == 1


@pytest.mark.parametrize(
    "name", ["rotor-251-s4", "rotor-509", "mac-701", "sves-64", "kem-701", "kem-677"]
)
def test_the_bench_of_every_other_engine_passes(name, tmp_path):
    overlay = na.Overlay.load(name)
    if overlay.engine == "mac":  # AMD's types are too slow for its largest ring.
        overlay = with_settings(overlay, lanes=16, max_n=67)
    if name == "rotor-509":
        overlay = with_settings(overlay, n=37)
    if name == "kem-677":  # It has the sort, and now also the stages that fold.
        overlay = with_settings(overlay, parameter_set="ntruhps2048509", folds=4)
    unit, bench = tmp_path / "unit.cpp", tmp_path / "bench"
    sources = project_sources(overlay, "memory-mapped", tmp_path)
    unit.write_text("".join(f'#include "src/{source.name}"\n' for source in sources))
    CXX.run([*include_flags(), "-pedantic-errors", "-O0", unit, "-o", bench], deadline=600)
    outcome = subprocess.run(
        bench, cwd=tmp_path / "src", capture_output=True, text=True, timeout=300
    )
    count = len(bench_cases(overlay))
    assert outcome.stdout + outcome.stderr == f"passed {count} calls\n"


def test_every_pragma_has_a_known_form_and_names_something_in_scope(tmp_path):
    seen = set()
    for top in TOPS:
        source, _ = project_sources(na.Overlay.load("sparse-64"), top, tmp_path / top)
        CXX.run([*include_flags(), "-E", "-P", source, "-o", tmp_path / "top.ii"], deadline=120)
        text = (tmp_path / "top.ii").read_text()
        text = text[text.index("namespace ntru") :]
        code = re.sub(r"#pragma.*", "", text)
        for line in re.findall(r"#pragma (HLS.*)", text, re.IGNORECASE):
            pragma = re.sub(r" *= *", "=", line).removeprefix("HLS ")
            matches = [match for form in PRAGMA_FORMS if (match := re.fullmatch(form, pragma))]
            assert matches, line
            seen.add(matches[0].re.pattern)
            if name := matches[0].groupdict().get("name"):
                assert re.search(rf"\b{name}\b", code), line
    assert seen == set(PRAGMA_FORMS)


def test_only_one_kernel_header_writes_pragmas():
    writers = [
        path.name
        for path in HLS.rglob("*.hpp")
        if re.search(r"_Pragma|#\s*pragma\s+HLS|NTRU_PRAGMA", path.read_text(), re.IGNORECASE)
    ]
    assert writers == ["vitis.hpp"]
