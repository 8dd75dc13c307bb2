"""The Vitis top against AMD's own headers. This tests types and C simulation, not synthesis."""

import importlib.metadata
import re
import subprocess

import numpy as np
import pytest

import ntru_accel as na
from ntru_accel._flows.design import kernel_sources, write_design
from ntru_accel._flows.tools import CXX
from ntru_accel._paths import HLS
from ntru_accel._wire import calls
from streams import corrupted, exchange, sound_call
from support import unavailable

TOP = HLS / "tops" / "memory_mapped.cpp"

# Compilers ignore a misspelt HLS pragma, so every one must have a known form.
PRAGMA_FORMS = [
    r"inline|unroll|dataflow",
    r"pipeline II=1( style=flp)?",
    r"stream variable=(?P<name>\w+) depth=\d+",
    r"array_partition variable=(?P<name>\w+) complete dim=[01]",
    r"bind_storage variable=(?P<name>\w+) type=ram_s2p impl=(bram|lutram)",
    r"dependence variable=(?P<name>\w+) inter RAW distance=8 true",
    r"interface s_axilite port=(?P<name>\w+) bundle=control",
    r"interface m_axi port=(?P<name>\w+) offset=slave bundle=\w+ depth=\d+"
    r"( (max_(read|write)_burst_length|num_(read|write)_outstanding)=\d+)*",
]


def amd_headers():
    try:
        return importlib.metadata.distribution("hls4ml").locate_file(
            "hls4ml/templates/vivado/ap_types"
        )
    except importlib.metadata.PackageNotFoundError:
        return unavailable("AMD's headers are missing: pip install hls4ml")


def include_flags(overlay, folder):
    write_design(overlay, folder)
    return ["-std=c++14", f"-I{folder}", f"-I{HLS}", "-isystem", amd_headers()]


def as_text(call, checked):
    limbs = np.concatenate([call.commands, checked]).view(np.uint64).ravel()
    numbers = [len(call.commands), call.result_words, len(checked), *limbs]
    return " ".join(f"{number:x}" for number in numbers) + "\n"


@pytest.mark.parametrize("name", ["sparse-64", "sparse-256x2"])
def test_it_gives_the_emulators_words(name, tmp_path, rng):
    device = na.open("emu", name)
    overlay = device.overlay
    sound = [
        calls.identify_call(overlay._slots),
        sound_call(overlay, rng, 743, (22, 22, 30), 2),
        sound_call(overlay, rng, overlay.lanes + 1, (5,)),
        sound_call(overlay, rng, 5, (0, 1, 0)),
        sound_call(overlay, rng, 100, (2, 2, 2), decrypting=True),
    ]
    damaged = [corrupted(sound[3], rng) for _ in range(30)]
    text = "".join(as_text(call, exchange(device, call).results) for call in sound)
    text += "".join(as_text(call, exchange(device, call).results[-1:]) for call in damaged)

    bench = tmp_path / "bench"
    flags = ["-pedantic-errors", "-Og", "-fsanitize=address", "-DNTRU_EXACT_BUFFERS"]
    sources = [TOP, HLS / "tops" / "bench.cpp"]
    CXX.run([*include_flags(overlay, tmp_path), *flags, *sources, "-o", bench], deadline=600)

    def run(content):
        (tmp_path / "calls.txt").write_text(content)
        return subprocess.run(bench, cwd=tmp_path, capture_output=True, text=True, timeout=300)

    # Anything more would be AMD's warning of an empty read or of leftover data.
    outcome = run(text)
    assert outcome.stdout + outcome.stderr == f"passed {len(sound) + len(damaged)} calls\n"
    wrong = exchange(device, sound[3]).results ^ 1
    assert run(as_text(sound[3], wrong)).returncode == 1


def test_every_pragma_has_a_known_form_and_names_something_in_scope(tmp_path):
    flags = include_flags(na.Overlay.load("sparse-64"), tmp_path)
    CXX.run([*flags, "-E", "-P", TOP, "-o", tmp_path / "top.ii"], deadline=120)
    text = (tmp_path / "top.ii").read_text()
    text = text[text.index("namespace ntru") :]
    code = re.sub(r"#pragma.*", "", text)
    seen = set()
    for line in re.findall(r"#pragma (HLS.*)", text, re.IGNORECASE):
        pragma = re.sub(r" *= *", "=", line).removeprefix("HLS ")
        matches = [match for form in PRAGMA_FORMS if (match := re.fullmatch(form, pragma))]
        assert matches, line
        seen.add(matches[0].re.pattern)
        if name := matches[0].groupdict().get("name"):
            assert re.search(rf"\b{name}\b", code), line
    assert seen == set(PRAGMA_FORMS)


@pytest.mark.parametrize(
    "path", kernel_sources(na.Overlay.load("sparse-64")), ids=lambda path: path.name
)
def test_kernel_source_keeps_to_the_subset(path):
    code = re.sub(r"//.*", "", path.read_text())
    if path.name != "vitis.hpp":
        assert not re.search(r"_Pragma|#pragma HLS|NTRU_PRAGMA", code)
    # An array that is not partitioned would become a RAM with no stated distance.
    arrays = re.findall(
        r"^ +(?!return|using)(?:[\w:<>, ]*[\w>] )?(\w+)\[[^;=]*\];", code, re.MULTILINE
    )
    assert sorted(arrays) == sorted(re.findall(r"(?<!define )NTRU_REGISTERS\((\w+)\)", code))
    # A loop or a call left rolled or outlined would break II=1.
    for body in re.split(r"\n *\n", code):
        if "constexpr" not in body.split("{")[0]:
            assert body.count("for (") <= body.count("NTRU_UNROLL"), body
