"""`ntru-accel bench`."""

import json
import sys
from pathlib import Path

import pytest

import ntru_accel as na
from ntru_accel import explore
from ntru_accel._bench import measuring
from ntru_accel._cli import main
from ntru_accel._operations.product import Product
from ntru_accel._targets import by_name
from ntru_accel._targets.reference import ModelBackend
from ntru_accel._workloads import sample


@pytest.fixture
def bench(tmp_path, monkeypatch, capfd):
    """Returns the exit status, all that was printed, and the JSON."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(measuring, "_TIMED_SECONDS", 0)
    monkeypatch.setattr(measuring, "_LONG_CALL_SECONDS", 60)
    monkeypatch.setitem(sys.modules, "cupy", None)

    def run(command):
        status, file = main(["bench", "--json", "out.json", *command.split()]), Path("out.json")
        return status, "".join(capfd.readouterr()), file.exists() and json.loads(file.read_text())

    return run


class Later(ModelBackend):
    def __init__(self):
        super().__init__()
        self.target = "later"


@pytest.fixture
def later(monkeypatch):
    """A target that bench has never heard of."""
    monkeypatch.setitem(by_name.PROCESSORS, "later", Later)
    for module in ("_targets.by_name", "_bench.measuring"):
        monkeypatch.setattr(f"ntru_accel.{module}.TARGETS", ("later", "cuda"))


def test_measured_and_projected_figures_stay_apart(bench):
    command = "EES401EP2 --target numpy --target emu --overlay sparse-64 --max-batch 9 --clock 250"
    status, text, document = bench(f"{command} --plot out.svg")
    assert (status, document["version"]) == (0, 1)
    measured, projected = text.split("Projected at 250 MHz")
    assert [measured.count("| numpy"), projected.count("| emu, sparse-64")] == [3, 3]
    assert "emu" not in measured
    assert "numpy" not in projected
    for label in ("emu, sparse-64: projected at 250 MHz", "numpy: measured", "only the kernel"):
        assert label in Path("out.svg").read_text()

    rows = document["measurements"]
    assert [(row["target"], row["operation"], row["batch"]) for row in rows] == [
        (target, operation, batch)
        for target in ("numpy", "emu")
        for operation in ("convolve", "encrypt", "decrypt")
        for batch in (1, 8, 9)
    ]
    for row in rows[:9]:
        assert (row["projected"], row["origin"], row["transfer"]) == (False, "model", None)
        assert row["packing"] + row["compute"] == pytest.approx(row["seconds"])
        assert min(row["packing"], row["compute"]) > 0

    with na.open("emu", "sparse-64") as emu:
        sample(Product, explore.Workload.named("EES401EP2"), 8).check(emu)
        assert (rows[10]["projected"], rows[10]["clocks"]) == (True, emu.last_run.cycles)
        assert rows[10]["operations_per_second"] == pytest.approx(8 * 250e6 / emu.last_run.cycles)


def test_it_finds_the_targets_that_are_present(bench, later):
    status, text, document = bench("50:3,4,5:64 --key-per-operation --max-batch 100")
    assert status == 0
    found = [(row["target"], row["batch"]) for row in document["measurements"]]
    assert found == [("later", batch) for batch in (1, 8, 64, 100)]
    assert "needs CuPy" in document["skipped"]["cuda"]
    assert "cuda: target cuda needs CuPy" in text


@pytest.mark.parametrize(
    "operation", ["convolve", "encrypt", "decrypt", "encapsulate", "decapsulate"]
)
def test_a_wrong_result_is_never_timed(bench, later, monkeypatch, operation):
    def spoil_the_last_of_many(self, product, cost):
        (results,) = ModelBackend.execute(self, product, cost)
        results[-1, 0] ^= len(results) > 1
        return (results,)

    monkeypatch.setattr(Later, "execute", spoil_the_last_of_many)
    workload = "ntruhps2048509" if operation.endswith("sulate") else "EES401EP2"
    status, text, document = bench(f"{workload} --operation {operation} --max-batch 8")
    assert (status, document) == (1, False)
    assert f"later gave a wrong result for {operation}" in text
    assert "batch of 8" in text


def test_a_long_call_ends_the_series(bench, monkeypatch):
    monkeypatch.setattr(measuring, "_LONG_CALL_SECONDS", 0)
    _, _, document = bench("50:4 --target numpy")
    assert [row["batch"] for row in document["measurements"]] == [1]


def test_whole_operations_on_the_processor_are_all_compute(bench):
    _, _, document = bench("EES401EP2 --target cpu --max-batch 1")
    packing = {row["operation"]: row["packing"] for row in document["measurements"]}
    assert packing["convolve"] > 0
    assert (packing["encrypt"], packing["decrypt"]) == (None, None)


def test_a_gpus_phases_are_its_own():
    phases = {"device": 8, "packing": 1, "transfer": 6, "compute": 3}
    assert measuring._split(10, phases) == (3, 6, 3)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("--target cuda", "needs CuPy"),
        ("--target fpga", "unknown --target 'fpga'; choose from numpy"),
        ("NTRU251 --operation encrypt", "'encrypt'; choose from convolve"),
        ("EES999", "unknown workload"),
        ("--overlay sparse-65", "sparse-65"),
        ("4000:2 --target emu", "no shipped overlay runs"),
        ("4000:2 --target emu --overlay sparse-64", "N up to 1499"),
        ("65536:65536", "over the limit"),
        ("--max-batch 0", "at least 1"),
        ("--clock nan", "positive number"),
        ("--plot out.txt", "must end in"),
        ("--plot out.json", "both name"),
        ("--plot nowhere/out.png", "a folder that exists"),
    ],
)
def test_bad_requests_name_their_cause(bench, command, message):
    status, text, document = bench(command)
    assert (status, document) == (1, False)
    assert message in text
