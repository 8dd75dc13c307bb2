"""Plants one fault at a time in a copy of the checkout, and checks that the tests notice.

Each fault names the part of `make test` that should catch it, so that a run takes minutes.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
PACKAGE = "host/ntru_accel"
KEM_TESTS = "tests/kem/test_whole_operations.py"
TESTS_FAILED = 1  # pytest's status; any other means that they did not run.


class Fault(NamedTuple):
    name: str
    file: str
    right: str
    wrong: str
    tests: str
    keyword: str = ""
    refusal: str = ""
    """What the build must say, for a fault that it should refuse."""


SVES_FAULTS = [  # By the tests that should catch them.
    (
        "tests/kernel/test_sves_commands.py",
        "sves-64 and (verdict or refill or hang)",
        [
            (
                "a rejected message leaves the chip",
                "release.hpp",
                " && !(failed_ && suite_.decrypting)",
                "",
            ),
            (
                "a short seed is hashed sooner",
                "expansion.hpp",
                "hides_length() ? int(",
                "false ? int(",
            ),
            (
                "a tail of one block is hashed sooner",
                "expansion.hpp",
                "idle_blocks_ = 1;",
                "idle_blocks_ = 0;",
            ),
            (
                "a refill holds no bits back",
                "sampler.hpp",
                "!suite_.reference && digests_ >=",
                "false && digests_ >=",
            ),
            (
                "a call with c = 0 draws indices",
                "parser.hpp",
                "if (is_bad) suite.index_bits = kMaxIndexBits;",
                "",
            ),
        ],
    ),
    (
        "tests/sves/test_whole_operations.py",
        "emu and sves-64 and (each_check or each_row)",
        [
            ("decryption compares nothing with R", "masking.hpp", "comparing && differs", "false"),
            (
                "a ciphertext's spare bits are ignored",
                "unmasking.hpp",
                "&& coefficient != 0",
                "&& false",
            ),
            ("the last trit is not checked", "unmasking.hpp", "&& first != 0", "&& false"),
            (
                "a back multiplies the next row's key",
                "dispatcher.hpp",
                "lags ? lagging",
                "lags ? unsigned(operand_)",
            ),
        ],
    ),
]

FAULTS = [
    Fault(
        "an intermediate is read one step too soon",
        "hls/engines/sparse/sequencer.hpp",
        "kWriteSteps = kDrainSteps + 2;",
        "kWriteSteps = kDrainSteps + 1;",
        "tests/kernel/test_commands.py",
        "any_order",
    ),
    Fault(
        "the decoder takes an index equal to N",
        "hls/engines/products/decoder.hpp",
        "position < n_ &&",
        "position <= n_ &&",
        "tests/kernel/test_commands.py",
        "each_fault",
    ),
    *(
        Fault(name, file, right, wrong, "tests/kernel/test_packing.py", keyword)
        for name, file, right, wrong, keyword in (
            (
                "a field of two bits is never negative",
                "hls/engines/products/columns.hpp",
                "is_small_ && (field & 3U) == 3",
                "false",
                "every_width and sparse-64",
            ),
            (
                "a word that is exactly full is flushed again",
                "hls/engines/products/finisher.hpp",
                "last && offset_ > finish_.narrowing",
                "last && fills",
                "every_width and sparse-64",
            ),
            (
                "the host drops a polynomial's last open word",
                "host/native/columns.cpp",
                "if (offset_) std::memcpy",
                "if (offset_ > 1) std::memcpy",
                "host_packs and native",
            ),
            (
                "a secret addend decides its own width",
                f"{PACKAGE}/_hardware/engines/products/__init__.py",
                "not product.secret and columns.are_small",
                "columns.are_small",
                "no_secret",
            ),
        )
    ),
    Fault(
        "results may be narrower than q",
        "hls/engines/products/decoder.hpp",
        " || !results_fit(header)",
        "",
        "tests/kernel/test_commands.py",
        "each_fault",
    ),
    Fault(
        "a build of protocol 1 is sent packed fields",
        f"{PACKAGE}/_hardware/protocol.py",
        "PACKING_VERSION = 2",
        "PACKING_VERSION = 1",
        "tests/released/test_stored_formats.py",
        "built_overlay",
    ),
    Fault(
        "centring moves q/2 - 1 too",
        "hls/engines/products/finisher.hpp",
        "lane.residue > highest_",
        "lane.residue >= highest_",
        "tests/kernel/test_sparse_engine.py",
        "centred and sparse-64",
    ),
    Fault(
        "a padded rotor closes one clock early when it can",
        "hls/engines/rotor/walker.hpp",
        "places_left_ < 3 * kShift",
        "places_left_ < 4 * kShift",
        "tests/kernel/test_rotor_engine.py",
        "positions and 251-s1",
    ),
    Fault(
        "a filter's next operand overwrites the one in use",
        "hls/engines/rotor/filter/feeder.hpp",
        "written_page_ = !read_page_;",
        "written_page_ = read_page_;",
        "tests/kernel/test_rotor_engine.py",
        "constant_time_clocks and group",
    ),
    Fault(
        "SHA3 forgets the padding's mark after a full last word",
        "hls/lib/sha3.hpp",
        "owes_mark_ = !spent_ && unmarked;",
        "owes_mark_ = false;",
        "tests/kernel/test_sha3.py",
    ),
    Fault(
        "a merge takes from a run that is spent",
        "hls/lib/sort.hpp",
        "(!second_spent_ && second < first)",
        "second < first",
        "tests/kernel/test_sort.py",
        "17",
    ),
    *(
        Fault(name, f"hls/schemes/sves/{file}", right, wrong, tests, keyword)
        for tests, keyword, faults in SVES_FAULTS
        for name, file, right, wrong in faults
    ),
    Fault(
        "SHA-1 changes its constant a round late",
        "hls/lib/sha1.hpp",
        "step == 40 ||",
        "step == 41 ||",
        "tests/kernel/test_sha.py",
        "sha1",
    ),
    *(
        Fault(name, f"hls/schemes/kem/{file}", right, wrong, KEM_TESTS, keyword)
        for name, file, right, wrong, keyword in [
            (
                "the KEM's check skips a coefficient",
                "check.hpp",
                "compared_ = started_ || !Design::kHrss;",
                "compared_ = started_ && !v.last;",
                "every_set and 701",
            ),
            (
                "a ciphertext's spare bits are ignored",
                "dense.hpp",
                "residue.flawed = spare_bits_set_;",
                "",
                "every_set and 701",
            ),
            (
                "any weight of m passes",
                "recovery.hpp",
                "(ones_ != kHalf || minus_ones_ != kHalf)",
                "ones_ != minus_ones_",
                "every_set and 677",
            ),
            (
                "m's count of -1 is not checked",
                "recovery.hpp",
                "(ones_ != kHalf || minus_ones_ != kHalf)",
                "ones_ != kHalf",
                "each_sign",
            ),
            (
                "a rejection takes a clock more",
                "check.hpp",
                "if (waiting) return;",
                "if (waiting || (differs && !flaw.flawed)) return;",
                "verdict and 701",
            ),
            (
                "a channel beside the filters is too short",
                "graph.hpp",
                "depth_for(3, Design::kN)",
                "depth_for(1, Design::kN)",
                "deadlocks and 701",
            ),
        ]
    ),
    *(
        Fault(
            f"a port of {overlay} reads on into the next call",
            "hls/dataflow/ports.hpp",
            "ended_ = ends_call(token);",
            "",
            "tests/kernel/test_overlap.py",
            f"shipped and {overlay}",
        )
        for overlay in ("rotor-251-s4", "mac-701", "sves-64")
    ),
    Fault(
        "words may follow END",
        "hls/shell/envelope.hpp",
        "if (closed_) status_.fail(protocol::kTrailingWords);",
        "",
        "tests/kernel/test_commands.py",
        "each_fault",
    ),
    Fault(
        "a stream of slots may end in any word",
        "hls/shell/slot_calls.hpp",
        " || !closed_;",
        ";",
        "tests/kernel/test_sves_commands.py",
        "last_word and sves-64",
    ),
    Fault(
        "a gearbox keeps an operation's surplus bits",
        "hls/lib/packing.hpp",
        "at_last ? kUnits : int(spent_units_) + kToUnits",
        "int(spent_units_) + kToUnits",
        "tests/kernel/test_library.py",
        "gearbox",
    ),
    Fault(
        "a packer does not pad with zeros",
        "hls/lib/packing.hpp",
        "ended_ ? 0ULL : bits_of(item.value)",
        "ended_ ? 1ULL : bits_of(item.value)",
        "tests/kernel/test_library.py",
        "words_fill",
    ),
    Fault(
        "a fork always takes its first way",
        "hls/lib/routing.hpp",
        "token.end || !Choice::of(settings_)",
        "true",
        "tests/kernel/test_library.py",
        "fork",
    ),
    Fault(
        "a table of residues has a wrong bit",
        "hls/lib/mod3.hpp",
        "0x2492492492492492",
        "0x0492492492492492",
        "tests/kernel/test_library.py",
        "modulo_3",
    ),
    Fault(
        "a selector's upper half starts too low",
        "hls/lib/select.hpp",
        "first + kHalf * stride",
        "first + (kHalf - 1) * stride",
        "tests/kernel/test_library.py",
        "selector",
    ),
    Fault(
        "a bank takes words beyond its page",
        "hls/lib/rotator.hpp",
        "opens_row && !in_margin_",
        "opens_row",
        "tests/kernel/test_library.py",
        "rotator",
    ),
    Fault(
        "the library includes the shell",
        "hls/lib/mod3.hpp",
        '#include "bits.hpp"',
        '#include "../shell/protocol.hpp"',
        "tests/kernel/test_library.py",
        "layer",
    ),
    Fault(
        "a lone call overlaps nothing",
        f"{PACKAGE}/_targets/overlap.py",
        "        yield train",
        "        yield Train(group, list(range(len(group))))",
        "tests/kernel/test_overlap.py",
        "thief",
    ),
    Fault(
        "the emulator's memories are not wiped",
        "hls/dataflow/sim/channel.hpp",
        "std::memset(memory, 0, bytes);",
        "",
        "tests/kernel/test_wiping.py",
        "sves-64",
    ),
    Fault(
        "a function is not inlined",
        "hls/engines/mac/lanes.hpp",
        "void drain() {\n    NTRU_INLINE",
        "void drain() {",
        "tests/kernel/test_rtl.py",
        "corrupt and mac-701",
        refusal="a function without NTRU_INLINE, at lanes.hpp",
    ),
    Fault(
        "a loop is not unrolled",
        "hls/engines/mac/lanes.hpp",
        "    draining_ = true;",
        "    int round = 0;\n    while (round++ < 2) draining_ = true;",
        "tests/kernel/test_rtl.py",
        "corrupt and mac-701",
        refusal="a loop without NTRU_UNROLL, at lanes.hpp",
    ),
    Fault(
        "an array is not partitioned",
        "hls/engines/mac/lanes.hpp",
        "  bool ended_ = false;",
        "  bool ended_ = false;\n  ap_uint<11> counts_[3] = {0, 0, 0};",
        "tests/kernel/test_rtl.py",
        "corrupt and mac-701",
        refusal="an array without NTRU_REGISTERS, 'counts_'",
    ),
    Fault(
        "a cache key misses the headers that a header includes",
        f"{PACKAGE}/_tools/includes.py",
        "waiting.append(header)",
        "pass",
        "tests/test_includes.py",
    ),
    Fault(
        "a setting needs no identity slot",
        f"{PACKAGE}/_hardware/engine.py",
        "for key, slot in cls.identity_slots().items():\n",
        "for key, slot in ():\n",
        "tests/kernel/test_identity.py",
    ),
    Fault(
        "the RTL's FIFO is full one word early",
        "hls/dataflow/rtl/fifo.v",
        "write_at + TWO == read_at",
        "write_at + TWO + ONE == read_at",
        "tests/lowering/test_graph.py",
    ),
    Fault(
        "the lowering compares signed values as unsigned",
        f"{PACKAGE}/_flows/lowering/arithmetic.py",
        "(*a[:sign], a[sign] ^ 1), (*b[:sign], b[sign] ^ 1)",
        "a, b",
        "tests/lowering/test_random_programs.py",
    ),
    Fault(
        "the lowering's arithmetic shift fills with zeros",
        f"{PACKAGE}/_flows/lowering/arithmetic.py",
        "sign_extend(word[by:], len(a))",
        "sign_extend((*word[by:], 0), len(a))[: len(a)]",
        "tests/lowering/test_random_programs.py",
    ),
    Fault(
        "a board's commands are not flushed",
        f"{PACKAGE}/_targets/buffers.py",
        "self._flush(0, words.nbytes)",
        "pass",
        "tests/boards/test_runtimes.py",
        "test_xrt and not set_up",
    ),
    Fault(
        "the driver ignores an error status",
        f"{PACKAGE}/_targets/driver.py",
        "calls.check_status(reply.results)",
        "pass",
        "tests/test_devices.py",
        "status",
    ),
    Fault(
        "the driver adds up its units' clocks",
        f"{PACKAGE}/_targets/driver.py",
        "return max(unit_cycles)",
        "return sum(unit_cycles)",
        "tests/test_devices.py",
        "compute_units",
    ),
]
FAULTS += [
    Fault(f"on the GPU, {name}", file, right, wrong, "tests/cuda/test_emulated.py", keyword)
    for name, file, right, wrong, keyword in [
        (
            "the last trit is unchecked",
            "cuda_ref/decrypt.cu",
            "faults = digit(kN - 1)",
            "faults = 0",
            "each_check",
        ),
        (
            "every chunk has the same coins",
            "cuda_ref/encapsulate.cu",
            "batch.first + operation",
            "operation",
            "509",
        ),
        (
            "shared memory keeps secrets",
            "cuda_ref/warp.cuh",
            "~Wiped() { wipe(); }",
            "~Wiped() {}",
            "509",
        ),
        (
            "buffers keep secrets",
            f"{PACKAGE}/_targets/cuda/pipeline.py",
            "job.operation.secret and not",
            "False and not",
            "509",
        ),
    ]
]


def run_tests(fault, copy):
    return subprocess.run(
        [sys.executable, "-B", "-m", "pytest", "-xq", fault.tests, "-k", fault.keyword],
        cwd=copy,
        env={**os.environ, "PYTHONPATH": str(copy / "host"), "CI": "true"},
        capture_output=True,
        text=True,
        timeout=1800,
    )


def is_caught(fault, copy):
    path = copy / fault.file
    source = path.read_text()
    if source.count(fault.right) != 1:
        sys.exit(f"{fault.file} no longer holds {fault.right!r} exactly once")
    if (sound := run_tests(fault, copy)).returncode:
        sys.exit(f"{sound.stdout}\n{fault.tests} fails even without a fault")
    path.write_text(source.replace(fault.right, fault.wrong))
    outcome = run_tests(fault, copy)
    path.write_text(source)
    if outcome.returncode != TESTS_FAILED:
        return False
    # A fault that merely does not compile proves nothing.
    return fault.refusal in outcome.stdout if fault.refusal else "BuildError" not in outcome.stdout


def main():
    listing = subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT, text=True, timeout=60)
    missed = 0
    with tempfile.TemporaryDirectory() as folder:
        for name in filter(None, listing.split("\0")):
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, Path(folder, name))
        for fault in FAULTS:
            caught = is_caught(fault, Path(folder))
            print(f"{'caught' if caught else 'MISSED'}: {fault.name}", flush=True)
            missed += not caught
    sys.exit(f"{missed} faults were missed" if missed else 0)


if __name__ == "__main__":
    main()
