"""`selftest` passes sound devices, and fails each fault that is planted in one."""

import dataclasses
import json
import re

import numpy as np
import pytest

import ntru_accel as na
from limits import COMMAND, run
from ntru_accel import kem, sves
from ntru_accel._cli import main
from ntru_accel._cli import selftest as command
from ntru_accel._operations import model
from ntru_accel._operations.operands import ProductForm
from ntru_accel._operations.product import Centre
from ntru_accel._operations.sves.operations import Decryption
from ntru_accel._selftest import products
from ntru_accel._targets.driver import OverlayBackend

LISTS = {"product: sparse r", "product: ternary array r"}
SPARSE = {*LISTS, "product: sparse r, repeated indices", "product: product-form r"}
WHOLE_KEM = "KEM: generate, encapsulate, decapsulate"


@pytest.fixture
def selftest(capsys):
    def report(overlay):
        status = main(f"selftest --target emu --overlay {overlay} --batch 2 --json".split())
        output, errors = capsys.readouterr()
        document = json.loads(output)
        assert (document["version"], document["origin"]) == (1, "emu")
        assert (status, len(errors.splitlines())) == ((0, 0) if document["passed"] else (1, 1))
        return document

    return report


@pytest.mark.parametrize(
    ("overlay", "limits", "operations"),
    [
        ("rotor-251-s4", "N = 251, q = 512", LISTS),
        ("rotor-509", "N = 509, q = 2048", {*LISTS, "KEM: encapsulate"}),
        (
            "sves-64",
            "N = 1499, q = 2048",
            {*SPARSE, "SVES: encrypt, decrypt", "SVES: whole operations", "KEM: encapsulate"},
        ),
        (
            "mac-701",
            "N = 1499, q = 8192",
            {*SPARSE, "product: dense r", "SVES: encrypt, decrypt", WHOLE_KEM},
        ),
    ],
)
def test_it_runs_all_that_the_overlay_takes(overlay, limits, operations, selftest):
    report = selftest(overlay)
    assert (report["passed"], report["failure"]) == (True, None)
    assert {check["operation"] for check in report["checks"]} == operations
    assert report["checks"][0]["parameters"] == limits
    named = {check["parameters"] for check in report["checks"]}
    if overlay == "mac-701":
        assert {*sves.PARAMETER_SETS, *kem.PARAMETER_SETS} - named == {"ntruhrss1373"}


WRONG_PRODUCTS = {
    "bits 11 and 12": lambda p, results: results & 0x7FF,
    "the largest N": lambda p, results: results ^ (p.n == 1499),
    "a dense r": lambda p, results: results ^ (isinstance(p.r, np.ndarray) and 4096 in p.r),
    "product form": lambda p, results: results ^ isinstance(p.r, ProductForm),
    "q/2": lambda p, results: (
        model.evaluate(dataclasses.replace(p, centre=Centre.HALF_POSITIVE)) if p.centre else results
    ),
}


@pytest.mark.parametrize("fault", WRONG_PRODUCTS)
def test_a_wrong_product_fails(fault, monkeypatch):
    def execute(_backend, product, _cost):
        return (WRONG_PRODUCTS[fault](product, model.evaluate(product)).astype(np.uint16),)

    with na.open("emu", "mac-701") as device:
        monkeypatch.setattr(OverlayBackend, "execute", execute)
        with pytest.raises(na.DeviceError, match="differ from the model's"):
            list(products.check_limits(device))


def test_refusing_what_the_overlay_claims_fails(selftest, monkeypatch):
    def refusal(_backend, operation):
        return "planted" if operation.kind == "encapsulate" else sound(_backend, operation)

    sound = OverlayBackend.refusal
    monkeypatch.setattr(OverlayBackend, "refusal", refusal)
    assert re.search("that it should take: .*planted$", selftest("rotor-509")["failure"])


def test_an_overlay_that_accepts_a_damaged_ciphertext_fails(selftest, monkeypatch):
    released = Decryption.released
    monkeypatch.setattr(
        Decryption, "released", lambda self, texts, ok: released(self, texts, ok | True)
    )
    failure = selftest("sves-64")["failure"]
    assert failure == "decryption with EES443EP1 (libntru) disagrees with the model"


def test_the_largest_batch_fits_a_small_boards_memory():
    cap = ["env", "OPENBLAS_NUM_THREADS=1", "prlimit", "--as=500000000"]
    na.open("cpu").close()  # The compiler is not under test.
    result = run(*cap, *COMMAND, "selftest", "--target", "cpu", "--batch", "65536")
    assert (result.returncode, result.stderr) == (0, "")
    assert "N = 65536, q = 65536" in result.stdout


def test_a_design_that_fails_its_load_gives_the_same_keys(monkeypatch, capsys):
    def unanswered(_arguments):
        raise na.DeviceError("the loaded design has no shell")

    options = ["selftest", "--target", "emu", "--overlay", "rotor-251-s4", "--batch", "2", "--json"]
    assert main(options) == 0
    usual = json.loads(capsys.readouterr().out)
    monkeypatch.setattr(command, "open_device", unanswered)
    assert main(options) == 1
    report = json.loads(capsys.readouterr().out)
    assert list(report) == list(usual)
    assert (report["passed"], report["failure"]) == (False, "the loaded design has no shell")
    assert (report["target"], report["origin"], report["checks"]) == ("emu", None, [])
