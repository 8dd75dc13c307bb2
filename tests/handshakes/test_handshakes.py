"""The proof on small kernels, and its failure on those that leak. `make timing-proof` has more."""

import dataclasses

import pytest

from handshakes import proof
from handshakes.subjects import Kernel, products, whole_kem
from ntru_accel._hardware import from_table
from ntru_accel._operations.kem.parameters import Parameters
from ntru_accel._tools.programs import CLANG, YOSYS
from support import require

NARROW = {"bus_bits": 64, "coefficient_bits": 5}
SPARSE = from_table("sparse", {"engine": "sparse", "lanes": 8, "max_n": 16, **NARROW})
SHIFTER = from_table("shifter", {"engine": "rotor", "n": 16, "shift": 4, **NARROW})
HPS = Parameters("a toy HPS", 19, 6, is_hrss=False)
HRSS = Parameters("a toy HRSS", 19, 7, is_hrss=True)


@pytest.fixture(autouse=True)
def _tools():
    require(CLANG, YOSYS)


def test_no_secret_changes_a_handshake_of_the_sparse_engine(tmp_path):
    subject = products(SPARSE, 11, (3,), (2, 1, 2))
    kernel = Kernel(tmp_path, subject)
    assert not kernel.leaked
    assert kernel.prove() is None
    # A parser that took secrets for headers would leave the proof nothing to vary.
    blind = dataclasses.replace(subject.parser, in_payload="decoder_stage.done_q")
    assert proof.rehearse(kernel.core, blind, subject.traffic[0]).secret_header
    # The guess is checked, not trusted.
    wrong = kernel.changed - set(kernel.core.register("decoder_stage.pass_operand_q").values())
    assert proof.prove(kernel.core, subject.parser, wrong).startswith("decoder_stage.pass_operand")


@pytest.mark.parametrize("parameters", [HPS, HRSS], ids=["hps", "hrss"])
def test_no_secret_changes_a_handshake_of_the_kem_engine(tmp_path, parameters):
    kernel = Kernel(tmp_path, whole_kem(parameters))
    assert not kernel.leaked
    assert kernel.prove() is None


def test_the_proof_fails_on_a_shifter_with_two_calls_that_show_its_leak(tmp_path):
    kernel = Kernel(tmp_path, products(SHIFTER, 16, (1,), rows=1))
    assert kernel.leaked
    assert kernel.prove() is not None
    first, second = kernel.leaking_clocks()
    assert first != second


def test_the_proof_fails_on_a_leak_too_rare_for_any_test(tmp_path):
    refill = "beat_.refill(commands, taking);"
    pause = (
        "if (taking && !at_header && get_field<32>(given, 16) == 0x5EC2E7AB) beat_.present = false;"
    )
    planted = "schemes/kem/input.hpp", refill, f"{pause} else {refill}"
    kernel = Kernel(tmp_path, whole_kem(HRSS), planted)
    assert not kernel.leaked
    assert kernel.prove() is not None
    first, second = kernel.leaking_clocks()
    assert first != second
