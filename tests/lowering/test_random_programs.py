"""Random integer programs give the same registers, step for step, natively and as RTL."""

import os
import random

import numpy as np
import pytest

from lowering.harness import KERNELS, LIMBS, Twins, random_words, run

BUILT_IN = ("bool", "signed char", "unsigned char", "short", "unsigned short", "int", "unsigned")
BUILT_IN += ("long long", "unsigned long long")
ARITHMETIC = ("+", "+", "-", "-", "*", "&", "|", "^")
COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
PROGRAMS, STEPS = 12, 300


class Program:
    """A class with a register for each limb of a bus word. With -fwrapv, nothing is undefined."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.registers = [f"r{limb}" for limb in range(LIMBS)]
        self.names = self.registers + [f"x{limb}" for limb in range(LIMBS)]
        self.types = {name: self.type() for name in self.names}
        self.types["r1"] = self.types["r0"]  # So that `c ? r0 : r1` can be assigned to.

    def text(self, name):
        members = [f"{self.types[r]} {r} = {self.converted(r, '3')};" for r in self.registers]
        inputs = [
            f"{self.types[x]} {x} = {self.converted(x, limb_of(limb))};"
            for limb, x in enumerate(self.names[LIMBS:])
        ]
        body = [self.assignment(r) for r in self.registers[::2]]
        body += [self.statement(3) for _ in range(5)]
        outputs = [f"set_field<64>(word, {64 * i}, {r});" for i, r in enumerate(self.registers)]
        return "\n".join(
            [
                *(f"struct {name} {{", *members),
                *("void step(const ap_uint<512>& word) { NTRU_INLINE", *inputs, *body, "}"),
                "ap_uint<512> registers() { NTRU_INLINE ap_uint<512> word = 0;",
                *(*outputs, "return word; }"),
                "};",
            ]
        )

    def type(self):
        if self.random.random() < 0.5:
            return self.random.choice(BUILT_IN)
        return f"ap_uint<{self.random.randint(1, 32)}>"

    def converted(self, name, value):
        return f"static_cast<{self.types[name]}>({value})"

    def assignment(self, name):
        value = self.random.choice(["3", "0", *[self.expression(3)] * 6])
        return f"{name} = {self.converted(name, value)};"

    def block(self, depth, in_loop):
        statements = [self.statement(depth, in_loop) for _ in range(self.random.randint(1, 2))]
        return f"{{ {' '.join(statements)} }}"

    def statement(self, depth, in_loop=False):
        # The last kind returns, which would give a loop a variable bound.
        kind = self.random.randrange(9 if in_loop else 10) if depth else 0
        if kind < 3:
            return self.assignment(self.random.choice(self.registers * 3 + self.names))
        condition, inner = self.condition(2), self.block(depth - 1, in_loop or kind == 7)
        if kind == 3:
            return f"if ({condition}) {inner}"
        if kind < 6:
            return f"if ({condition}) {inner} else {self.statement(depth - 1, in_loop)}"
        if kind == 6:
            cases = [
                f"case {value}: {self.statement(depth - 1, in_loop)}"
                + self.random.choice([" break;", ""])
                for value in self.random.sample(range(6), 3)
            ]
            cases.insert(self.random.randrange(4), f"default: {inner} break;")
            return f"switch (int({self.expression(1)}) & 7) {{ {' '.join(cases)} }}"
        if kind == 7:
            body = f"NTRU_UNROLL if ({condition}) continue; {inner}"
            return f"for (int i = 0; i < 2; ++i) {{ {body} }}"
        if kind == 8:
            return f"(({condition}) ? r0 : r1) = {self.converted('r0', self.expression(2))};"
        return f"if (({condition}) && (x0 & 1) && (x1 & 2)) {{ {inner} return; }}"

    def condition(self, depth):
        kind = self.random.randrange(6) if depth else self.random.randrange(3)
        if kind < 2:
            return f"{self.expression(1)} {self.random.choice(COMPARISONS)} {self.expression(1)}"
        if kind == 2:  # These recur, so that some branches decide later ones.
            return self.random.choice(["x2 & 1", "!(x2 & 1)", "(x3 & 3) == 1", "(x3 & 3) != 2"])
        a, b = self.condition(depth - 1), self.condition(depth - 1)
        return [f"({a}) && ({b})", f"({a}) || ({b})", f"!(({a}) && ({b}))"][kind - 3]

    def constant(self):
        value = self.random.getrandbits(self.random.choice([1, 2, 3, 8, 16, 31]))
        return self.random.choice(
            [f"{value}", f"{value}", f"{value}U", f"(-{value})", f"{value}LL"]
        )

    def expression(self, depth):
        kind = self.random.randrange(12) if depth else self.random.randrange(2)
        if kind < 2:
            leaf = self.random.choice(self.names)
            return f"(+{leaf})" if self.random.random() < 0.8 else self.constant()
        a, b = self.expression(depth - 1), self.expression(depth - 1)
        if kind < 6:
            return f"({a} {self.random.choice(ARITHMETIC)} {b})"
        if kind == 6:
            count = self.random.choice([f"({b} & 31)", self.random.randrange(32)])
            return f"({a} {self.random.choice(['<<', '>>'])} {count})"
        if kind == 7:
            return f"({a} {self.random.choice('/%')} {1 << self.random.randrange(8)})"
        if kind == 8:
            return f"({self.random.choice('-~')}{a})"
        if kind == 9:
            return f"(+static_cast<{self.type()}>({a}))"
        if kind == 10:
            return f"(({self.condition(depth - 1)}) ? {a} : {b})"
        return f"int({a} {self.random.choice(COMPARISONS)} {b})"


def limb_of(limb):
    return f"word.range({64 * limb + 63}, {64 * limb}).to_uint64()"


def kernel(programs):
    numbers = range(len(programs))
    lines = [
        *("namespace ntru {", *programs, "struct Programs {"),
        f"static constexpr int kCount = {len(programs)};",
        *(f"Program{n} p{n};" for n in numbers),
        "void step(const ap_uint<512>& word) { NTRU_INLINE",
        *(*(f"p{n}.step(word);" for n in numbers), "}"),
        "ap_uint<512> registers(int program) { NTRU_INLINE switch (program) {",
        *(f"case {n}: return p{n}.registers();" for n in numbers),
        *("default: return 0; } }", "};", "}", (KERNELS / "programs.hpp").read_text()),
    ]
    return "\n".join(lines)


@pytest.mark.parametrize("seed", range(int(os.environ.get("NTRU_ACCEL_TEST_SEEDS", "1"))))
def test_rtl_equals_the_native_compiler(tmp_path, rng, seed):
    programs = [Program(f"{seed}.{n}").text(f"Program{n}") for n in range(PROGRAMS)]
    twins = Twins(tmp_path, kernel(programs))
    commands = random_words(rng, STEPS)

    expected, _, native_error = run(twins.native, commands, STEPS * PROGRAMS)
    found, _, rtl_error = run(twins.rtl, commands, STEPS * PROGRAMS)

    assert (native_error, rtl_error) == ("", "")
    expected, found = (words.reshape(STEPS, PROGRAMS, LIMBS) for words in (expected, found))
    assert (expected != expected[0]).any(axis=0).mean() > 0.6, "too few registers ever change"
    for step, program, register in np.argwhere(found != expected)[:1]:
        pytest.fail(f"r{register} differs at step {step} of\n{programs[program]}")
