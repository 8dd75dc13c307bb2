"""A design that our placer cannot hold is refused at once, with the cause."""

import subprocess

import pytest

import ntru_accel as na
from ntru_accel._flows.xc7.database import open_database
from ntru_accel._flows.xc7.packed_cells import FLOP, solver
from ntru_accel._flows.xc7.placement import Problem
from tiny_build import open_tools


def test_flip_flops_that_need_more_slices_than_the_chip_has(tmp_path):
    """Each has an enable of its own, and so a slice."""
    cells = {
        f"flop{number}": {
            "type": FLOP,
            "attributes": {},
            "parameters": {},
            "port_directions": {"CE": "input"},
            "connections": {"CE": [2 + number]},
        }
        for number in range(4401)
    }
    database = open_database(open_tools().database, "xc7z010clg400-1")
    problem = Problem({"cells": cells, "netnames": {}}, database)
    (tmp_path / "problem").write_text(problem.text())
    command = [solver("annealer"), "problem", "1", "solution"]
    subprocess.run(command, cwd=tmp_path, check=True, timeout=300)
    with pytest.raises(na.BuildError, match=r"too dense .* at least 4,401 of 4,400 slices"):
        problem.read((tmp_path / "solution").read_text())
