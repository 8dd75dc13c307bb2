"""Compiles a CUDA program for this processor, and runs its kernels. See cuda/emulation.hpp."""

import ctypes
import functools
import re
from pathlib import Path

import numpy as np

from ntru_accel._targets.cuda import jobs, runtime
from ntru_accel._tools.cache import cached
from ntru_accel._tools.programs import CXX

HEADER = Path(__file__).parent / "cuda" / "emulation.hpp"
BLOCKS = 2

LAUNCHER = """
extern "C" int launch_{0}(const void* argument, int blocks) {{
  return emulation::launch({0}, argument, blocks, {0}_shape.threads, {0}_shape.shared_bytes);
}}
"""


def source_of(program):
    """With our two pieces of PTX replaced."""
    text = re.sub(r'asm\("prefetch.*?;\n', ";\n", jobs.source(program.file), flags=re.DOTALL)
    tile = "emulation::multiply_tile(left, right, sum);\n"
    text = re.sub(r'asm\("mma.*?;\n', tile, text, flags=re.DOTALL)
    return text + "".join(map(LAUNCHER.format, program.kernels))


@functools.cache
def library(program):
    text = source_of(program)
    flags = ["-std=c++17", "-O1", "-w", "-fwrapv", "-fno-strict-aliasing", *program.options]
    flags += ["-shared", "-fPIC", "-fno-gnu-unique", "-include", str(HEADER)]

    def build(folder):
        (folder / "kernels.cpp").write_text(text)
        CXX.run([*flags, "kernels.cpp", "-o", "kernels.so"], deadline=600, cwd=folder)

    return ctypes.CDLL(str(cached("cuda-emulation", [text, HEADER, *flags], build) / "kernels.so"))


def kernels(program):
    loaded = library(program)
    return [
        runtime.Kernel(
            loaded[f"launch_{name}"], *(ctypes.c_int * 4).in_dll(loaded, f"{name}_shape"), BLOCKS
        )
        for name in program.kernels
    ]


def run(program, words):
    """Return how many bytes of shared memory the kernels left unwiped."""
    argument = np.array(words, np.int64)
    return sum(
        kernel.function(ctypes.c_void_p(argument.ctypes.data), BLOCKS)
        for kernel in kernels(program)
    )
