import csv
import json
import re
from pathlib import Path

import pytest

import ntru_accel as na
from limits import CAPPED, COMMAND, complaint, snapshot
from ntru_accel import explore
from ntru_accel._cli import main
from ntru_accel.explore._sweep_files import SHIPPED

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


def test_it_compares_boards_among_them_ones_own(cli):
    Path("mine.toml").write_text('like = "kv260"\nclock_mhz = 123')
    output = cli.succeeds(
        f"explore --operation encrypt {SMALL} --board pynq-z2 --board mine.toml "
        "--latex a.tex --plot a.pdf"
    )
    assert re.findall(r"\| (\S+) +\| sparse\S+ +\| (\d+) ", output) == [
        ("pynq-z2", "100"),
        ("mine", "123"),
    ]
    assert "Encryptions of EES743EP1" in Path("a.tex").read_text()
    assert b"/MediaBox [ 0 0 252 187.2 ]" in Path("a.pdf").read_bytes()  # 3.5 by 2.6 inches.
    assert "both name mine.toml" in cli.fails("explore --board mine.toml --best mine.toml")


def test_it_also_prints_the_points_that_need_no_host(cli):
    output = cli.succeeds("explore ntruhrss701 --operation encapsulate --axis engine=rotor,kem")
    assert "| kem-701 " in output.partition("that run it whole")[2]
    assert output.endswith("which leaves work to the host.\n")


def test_papers_prints_the_comparison(cli):
    assert cli.succeeds("explore --papers") == f"{explore.projections()}\n"


def test_a_damaged_point_gets_one_line_of_warning(cli, capfd):
    Path("sweep.jsonl").write_text('{"ntru_accel_sweep": 1, "design"')
    assert main(f"explore {SMALL}".split()) == 0
    (line,) = capfd.readouterr().err.splitlines()
    assert line.endswith("sweep.jsonl: skipped a point: line 1 is damaged")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("743:", "a workload is N:WEIGHTS[:Q]"),
        ("743:22:2048:1", "a workload is N:WEIGHTS[:Q]"),
        ("743:22:100", "q must be a power of two"),
        ("--board kv260 --board u250 --best a.toml", "takes one --board"),
        ("--operation encapsulate", "has no operation encapsulate"),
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
def test_bad_options_are_refused_and_write_nothing(cli, options, cause):
    assert cause in cli.fails(f"explore {options}")
    assert not list(Path().iterdir())


each_output = pytest.mark.parametrize(
    "output",
    [
        "json a.json",
        "csv a.csv",
        "latex a.tex",
        "best a.toml",
        "plot a.png",
        "plot a.svg",
        "plot a.pdf",
    ],
)


@each_output
def test_an_output_spares_what_it_cannot_replace_whole(cli, output):
    path, command = Path(output.split()[1]), f"explore {SMALL} --axis taps=1 --{output}"
    path.write_text("earlier")
    path.chmod(0o400)
    assert f"{path}: Permission denied" in cli.fails(command)
    path.chmod(0o600)
    cli.succeeds(command)
    assert path.stat().st_mode & 0o777 == 0o600

    before = snapshot(Path())
    failure = complaint("prlimit", "--fsize=64", *COMMAND, *command.split())
    assert f"{path}: File too large" in failure
    assert snapshot(Path()) == before


@each_output
def test_no_output_replaces_another_sweep_file(cli, output):
    path = Path(output.split()[1])
    path.write_bytes(SHIPPED.read_bytes())
    assert "is a sweep file" in cli.fails(f"explore --{output}")
    assert path.read_bytes() == SHIPPED.read_bytes()


def test_a_tilde_is_a_home_folder_or_else_part_of_the_name(cli, monkeypatch):
    Path("home").mkdir()
    monkeypatch.setenv("HOME", str(Path("home").absolute()))
    cli.succeeds(f"explore {SMALL} --file ~old --plot ~old.png --best ~old.toml --csv ~/a.csv")
    assert snapshot(Path()).keys() == {"~old.png", "~old.toml", "home", "home/a.csv"}


def numbers(*bounds):
    return ",".join(map(str, range(*bounds)))


@pytest.mark.parametrize(
    ("options", "limit"),
    [
        ("1000000000:5", "N must be from 1 to 65536"),
        (f"--axis lanes={'16,' * 999}16 " * 30, "over 20,000 values"),
        (
            f"--axis lanes={numbers(4, 400)} --axis max_n={numbers(743, 1400)}",
            "20,000 combinations",
        ),
        (
            f"--axis max_n={numbers(743, 763)} --axis compute_units={numbers(1, 17)}",
            "100,000 points",
        ),
    ],
    ids=["N", "values", "combinations", "points"],
)
def test_a_sweep_past_a_limit_is_refused_in_little_time_and_memory(options, limit):
    assert limit in complaint(*CAPPED, *COMMAND, "explore", *options.split())
