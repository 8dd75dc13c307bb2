"""Each construct outside the subset is refused by name, at the line marked /*!*/."""

import pytest

from lowering.harness import lower_stage
from ntru_accel import BuildError
from ntru_accel._flows import lowering

ARRAY = "int a[4] = {};"
SECOND = "ap_uint<8> s = 0;"
READ = "r = ram[0][x];"
FIFO = "ntru::LocalFifo<8, 16> p, q;"
LOOP = "for (int i = 0; i < 2; ++i)"
PAIR = f"struct Pair {{ int first = 0; {ARRAY} }}; /*!*/"

# (what the message says, the step, more members, what comes before the stage)
CASES = [
    ("second step of a local FIFO", "q.step(got, false, x);\nq.step(true, true, x); /*!*/", FIFO),
    ("second step of a local FIFO", "q.step(false, got, x);\nq.step(false, true, x); /*!*/", FIFO),
    ("not one fixed member", "(got ? q : p).step(true, true, x); /*!*/", FIFO),
    ("decision to read", "if (q.head == 1) other.read_nb(r); /*!*/\nq.step(got, got, x);", FIFO),
    ("variable array index", "r = a[x & 3]; /*!*/", ARRAY),
    ("variable array index", "int* p = a;\np[x & 3] = 1; /*!*/", ARRAY),
    ("variable array index", "r = kTable[x & 1]; /*!*/", "", "const int kTable[] = {4, 5};"),
    ("variable bank index", "r = ram[x & 1][0]; /*!*/"),
    ("variable bank index", "auto bank = got ? ram[0] : ram[1];\nbank[0] = x; /*!*/"),
    ("constant bound", "for (int i = 0; i < x; ++i) /*!*/\nr = r + 1;"),
    ("constant bound", "for (int i = 0; i < 4; ++i) {\nif (x == i) break; /*!*/\nr = i; }"),
    ("constant bound", "if (got) for (int i = 0; i < 4; ++i) {\nif (x == i) return; /*!*/\n}"),
    ("constant bound", "do { x = x / 2; } while (x != 0); /*!*/"),
    ("has not ended", "for (;;) {} /*!*/"),
    ("pointer cast", "r = *reinterpret_cast<short*>(a); /*!*/", ARRAY),
    ("pointer cast", "reinterpret_cast<char*>(a)[1] = 1; /*!*/", ARRAY),
    ("pointer cast", "r = reinterpret_cast<unsigned long>(a); /*!*/", ARRAY),
    ("pointer cast", "__builtin_memcpy(a, a + 1, 3); /*!*/", ARRAY),
    ("pointer cast", "r = f(x);", "", "int f(int v) { return *(short*)&v; } /*!*/"),
    ("may not fit the 8-bit register 's'", "*(short*)&s = x * 4;", f"{SECOND} /*!*/"),
    ("may not fit the 1-bit register 'e'", "e = E(x + 0);", "enum E : int { A, B } e = A; /*!*/"),
    ("recursion", "r = f(2);", "", "int f(int n) { return n ? f(n - 1) : 0; } /*!*/"),
    ("mutable global or static variable, shared", "r = shared; /*!*/", "", "int shared;"),
    ("mutable global or static", "static int calls = 0;\nr = ++calls; /*!*/"),
    ("undefined variable, far", "r = far; /*!*/", "", "extern const int far;"),
    ("call to rand", "r = rand(); /*!*/", "", 'extern "C" int rand();'),
    ("call to abort", "if (got) __builtin_abort(); /*!*/"),
    ("function pointer", "int (*p)() = f; /*!*/\nr = p();", "", "int f() { return 1; }"),
    ("inline assembly", 'asm("nop"); /*!*/'),
    ("floating point", "r = int(int(x) * 0.5); /*!*/"),
    ("floating point", "", "float f = 0; /*!*/"),
    ("pointer type in a register", "", "int* p = nullptr; /*!*/"),
    ("union type in a register", "", "union U { int i; char c; } u = {0}; /*!*/"),
    ("bit-field", "", "int f : 3; /*!*/"),
    ("volatile", "volatile int v = x; /*!*/"),
    ("division or remainder", "r = x % 3; /*!*/"),
    ("division or remainder", "r = 8 / x; /*!*/"),
    ("division by zero", "int zero = 0;\nr = 1 / zero; /*!*/"),
    ("shift of a 32-bit value by 32", "int by = 32;\nr = x >> by; /*!*/"),
    ("uninitialised value", "ap_uint<8> y;\nr = y + 1; /*!*/"),
    ("uninitialised value", "for (int i = 0; i < 2; ++i) { int y; if (!i) y = 1;\nr = y; /*!*/\n}"),
    ("uninitialised register 's[1]'", "", "ap_uint<8> s[2]; /*!*/\nStage() { s[0] = 0; }"),
    ("uninitialised payload", "ap_uint<8> y;\nout.write(y); /*!*/"),
    ("out of range: 4 in an array of 4", "for (int i = 0; i < 5; ++i)\na[i] = 1; /*!*/", ARRAY),
    ("out of range", "int b[2] = {}, *p = b;\nr = p[2]; /*!*/"),
    ("out of range: bank 2 of 2", "r = ram[2][0]; /*!*/"),
    ("out of range: row 12 of 12", "ram[0][12] = x; /*!*/"),
    ("second access to the stream 'in'", "in.read_nb(x); /*!*/"),
    ("second access to the stream 'out'", "if (got) out.write(x);\nelse out.write(r); /*!*/"),
    ("second access to the stream 'out'", "for (int i = 0; i < 2; ++i)\nout.write(x); /*!*/"),
    ("not one fixed parameter", "(got ? in : other).read_nb(x); /*!*/"),
    ("second read of bank 0", f"{READ}\ns = ram[0][1]; /*!*/", SECOND),
    ("second write of bank 1", "if (got) ram[1][0] = x;\nelse ram[1][1] = x; /*!*/"),
    ("read of bank 0 after its write", f"ram[0][0] = x;\n{READ} /*!*/"),
    ("straight to a register", "const ap_uint<8> y = ram[0][x]; /*!*/\nr = y + 1;"),
    ("straight to a register", "out.write(ram[0][x]); /*!*/"),
    ("straight to a register", f"{READ} /*!*/\nif (got) r = x;"),
    ("straight to a register", "ram[1][0] = ram[0][x]; /*!*/"),
    ("load at different times", f"{READ} /*!*/\nif (got) s = r;", SECOND),
    (
        "RAM output that reaches the decision to read 'other'",
        f"if (s == 1) other.read_nb(x); /*!*/\ns = r; {READ}",
        SECOND,
    ),
    ("RAM output that reaches `done`", f"done = r == 0; {READ}"),
    ("RAM's own row or enable", "r = ram[0][r]; /*!*/"),
    ("RAM's own row or enable", f"const bool hit = r == 1; {READ}\nif (hit) ram[1][0] = x; /*!*/"),
    ("multiplier output that reaches `done`", "done = r == 4; r = x * x;"),
    (
        "multiplier output that reaches the decision",
        "if (r == 4) other.read_nb(x); /*!*/\nr = x*x;",
    ),
    ("function without NTRU_INLINE", "r = f(x);", "", "int f(int v) { return v; } /*!*/"),
    ("function without NTRU_INLINE", "r = f(1);", "", "constexpr int f(int v) { return v; } /*!*/"),
    ("function without NTRU_INLINE", "", "Stage() {} /*!*/"),
    ("function without NTRU_INLINE", "[&] { r = x; }(); /*!*/"),
    ("function without NTRU_INLINE", "f();", "void f() { if (r) { NTRU_INLINE } } /*!*/"),
    ("loop without NTRU_UNROLL", "int i = 0;\nwhile (i < 2) /*!*/\n++i;"),
    ("loop without NTRU_UNROLL", "int i = 0;\ndo { /*!*/\n++i; } while (i < 2);"),
    ("loop without NTRU_UNROLL", "int i = 0; again: if (++i < 2)\ngoto again; /*!*/"),
    ("loop without NTRU_UNROLL", f"NTRU_UNROLL {LOOP} {{}} /*!*/"),
    ("loop without NTRU_UNROLL", f"{LOOP} {{ /*!*/\n{LOOP} {{ NTRU_UNROLL }} }}"),
    ("loop without NTRU_UNROLL", f"{LOOP} {{ NTRU_UNROLL\n{LOOP} {{}} /*!*/\n}}"),
    ("array without NTRU_REGISTERS, 'counts'", "", "int counts[3] = {0, 0, 0}; /*!*/"),
    ("array without NTRU_REGISTERS, 'b'", "int b[2][2] = {}; /*!*/"),
    ("array without NTRU_REGISTERS, 'b'", f"{LOOP} {{ NTRU_UNROLL\nint b[2]; /*!*/\n}}"),
    ("array without NTRU_REGISTERS, 'b'", "Row b; /*!*/", "using Row = int[2];"),
    ("array without NTRU_REGISTERS, 'b'", "int b[2][2]; /*!*/\nNTRU_REGISTERS(b[0])"),
    ("array without NTRU_REGISTERS, 'a'", "Pair local;", "", PAIR),
    ("array without NTRU_REGISTERS, 'a'", "", "struct : Pair {} derived;", PAIR),
    (
        "array without NTRU_REGISTERS, 'a'",
        "Pair p[2]; NTRU_REGISTERS(p) NTRU_REGISTERS(p[0].a)",
        "",
        PAIR,
    ),
]


@pytest.mark.parametrize("case", CASES, ids=[case[0] for case in CASES])
def test_refusal_names_the_construct_and_the_line(tmp_path, case):
    construct, *parts = case
    with pytest.raises(BuildError, match=r"^cannot lower ::Stage: ") as caught:
        lower_stage(tmp_path, *parts)
    source = (tmp_path / "stage.hpp").read_text()
    marker = source.index("/*!*/" if "/*!*/" in source else "bool done")
    line = source[:marker].count("\n") + 1
    message, _, places = str(caught.value).rpartition(", at ")
    assert construct in message
    assert places.split(",")[0] == f"stage.hpp:{line}"


@pytest.mark.parametrize(
    ("stage", "construct"),
    [
        ("bool done = false; void step(ntru::In<Empty>&) {}", "empty payload in the stream 'in'"),
        ("bool done = false; void step() {}", "streams are not the 1 in the graph"),
        ("bool done = false; void step(ntru::In<int>&, int&) {}", "neither a stream nor"),
        ("int done = 0; void step(ntru::In<int>&) {}", "without one `bool done`"),
    ],
)
def test_a_class_that_is_not_a_stage_is_refused(tmp_path, stage, construct):
    header = tmp_path / "stage.hpp"
    header.write_text(f'#include "lib/bits.hpp"\nstruct Empty {{}}; struct Stage {{ {stage} }};')
    with pytest.raises(BuildError, match=construct):
        lowering.lower(header, [lowering.Request("stage", "::Stage", ["in"])])


def test_a_compile_error_carries_clangs_message(tmp_path):
    with pytest.raises(BuildError, match=r"stage\.hpp:\d+.*undeclared identifier 'missing'"):
        lower_stage(tmp_path, "r = missing;")
