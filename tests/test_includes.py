"""Cache keys and fingerprints cover whatever a source includes."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import ntru_accel as na
from ntru_accel._flows.design import INCLUDE_FOLDERS, design_inputs, kernel_sources, write_design
from ntru_accel._support.errors import BuildError
from ntru_accel._tools.includes import flattened, with_includes
from ntru_accel._tools.programs import CXX
from support import ROOT


def write(folder, **texts):
    for name, text in texts.items():
        (folder / name).write_bytes(text.encode())


@pytest.mark.parametrize("name", ["sparse-16", "rotor-509", "mac-701", "sves-64"])
def test_the_inputs_are_what_the_compiler_reads(name, tmp_path):
    overlay = na.Overlay.load(name)
    write_design(overlay, tmp_path)
    read = set()
    for reading in ("-DNTRU_EMU", "-DNTRU_LOWER"):
        flags = [f"-I{folder}" for folder in INCLUDE_FOLDERS]
        rule = CXX.run(["-MM", reading, *flags, "-xc++", "design.hpp"], deadline=120, cwd=tmp_path)
        read |= {Path(word).resolve() for word in rule.split()[2:] if word != "\\"}
    assert read <= set(design_inputs(overlay))
    kernel = {path for path in read if path.is_relative_to(ROOT / "hls")}
    kernel = {path for path in kernel if not {"sim", "lower"} & set(path.parts[-3:])}
    assert set(kernel_sources(overlay)) == kernel | {ROOT / "hls" / "dataflow" / "vitis.hpp"}


def test_a_header_in_a_new_folder_changes_the_key(tmp_path):
    for part in ("hls", "overlays", "host/ntru_accel"):
        shutil.copytree(ROOT / part, tmp_path / part)
    with (tmp_path / "hls" / "shell" / "framer.hpp").open("a") as framer:
        framer.write('#include "lib/x.hpp"\n')
    program = """
import pathlib, ntru_accel
from ntru_accel._flows import design
from ntru_accel._tools import cache
overlay = ntru_accel.Overlay.load("sparse-16")
for text in ("", "#error"):
    pathlib.Path("../hls/lib/x.hpp").write_text(text)
    print(cache.digest(design.design_inputs(overlay)), cache.digest(design.kernel_sources(overlay)))
"""
    keys = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path / "host").split()
    assert len(set(keys)) == 4


@pytest.mark.parametrize(
    "text",
    [
        '#include"b"',
        '  #  include\t"./b"  // why\r\n',
        '\ufeff#include "b"\n',
        "#include <b>",
        '#if 0\n#include "b"\n#endif',
        'auto s = "/*";\n#include "b"\n/* */',
        'char c = \'"\'; /* "\n#include "no"\n*/\n#include "b"',
        '// #include "no"\n#include <vector>\n#include "b"\n#include "made"',
    ],
)
def test_every_spelling_is_followed_and_a_cycle_ends(text, tmp_path):
    write(tmp_path, a=text, b='#include "a"')
    found = with_includes(tmp_path / "a", search=[tmp_path], generated=["made"])
    assert found == [tmp_path / "a", tmp_path / "b"]


@pytest.mark.parametrize("name", ['"missing"', "MACRO"])
def test_an_include_that_cannot_be_followed_is_refused(name, tmp_path):
    write(tmp_path, a=f"#include {name}\n")
    with pytest.raises(BuildError, match=f"includes {name}, which names no file"):
        with_includes(tmp_path / "a")


def test_flattening_writes_each_header_in_once(tmp_path):
    write(
        tmp_path,
        a='#include "b"\n#include "c"\n#include <d>\nA',
        b='#pragma once\n#include "c"\nB',
        c="#pragma once\nC",
    )
    assert flattened(tmp_path / "a").split() == ["C", "B", "#include", "<d>", "A"]
