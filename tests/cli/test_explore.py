import csv
import json
from pathlib import Path

import pytest

import ntru_accel as na
from ntru_accel import explore
from ntru_accel._cli import main

SMALL = "--axis engine=sparse --axis lanes=16,64"


def test_it_prints_the_front_and_writes_each_file(cli):
    output = cli.succeeds(
        f"explore 509:254:512 --board KV260 --clock 150 --key-per-operation {SMALL} "
        "--axis RAM=Block --json a.json --csv a.csv --plot a.svg --best a.toml"
    )
    sweep = explore.sweep(
        explore.Workload(509, 254, 512, key_per_operation=True),
        "kv260",
        clock_mhz=150,
        axes={"engine": "sparse", "lanes": [16, 64], "ram": "block"},
    )
    assert str(sweep.table()) in output
    assert na.Overlay.load("a.toml") == sweep.best.overlay
    assert json.loads(Path("a.json").read_text())["best"] == sweep.best.name
    assert len(list(csv.DictReader(Path("a.csv").read_text().splitlines()))) == len(sweep.points)
    assert "<svg" in Path("a.svg").read_text()
    assert not Path("sweep.jsonl").exists()


def test_papers_prints_the_comparison(cli):
    assert cli.succeeds("explore --papers") == f"{explore.projections()}\n"


def test_a_damaged_point_gets_one_line_of_warning(cli, capfd):
    Path("sweep.jsonl").write_text('{"ntru_accel_sweep": 1, "design"')
    assert main(f"explore {SMALL}".split()) == 0
    (line,) = capfd.readouterr().err.splitlines()
    assert line.endswith("sweep.jsonl, line 1: skipped a point: it is damaged")


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("743:", "a workload is N:WEIGHTS[:Q]"),
        ("743:22:2048:1", "a workload is N:WEIGHTS[:Q]"),
        ("743:22:100", "q must be a power of two"),
        ("--axis lanes", "--axis takes KEY=VALUES"),
        ("--axis padded=maybe", "padded must be one of false, true"),
        ("--json sweep.jsonl", "--json and --file both name sweep.jsonl"),
        ("--csv absent/a.csv", "cannot write absent/a.csv"),
        ("--plot a.txt", "--plot must end in .png, .svg or .pdf"),
        ("--papers --csv a.csv", "takes no other option"),
        ("--papers --board u250", "takes no other option"),
        ("--axis engine=sparse --axis lanes=448 --axis taps=4 --best a.toml", "no point fits"),
    ],
)
def test_bad_options_are_refused_and_write_nothing(cli, options, complaint):
    assert complaint in cli.fails(f"explore {options}")
    assert not list(Path().iterdir())
