"""The entry point: one line and an exit status for every failure, and real pipes."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import ntru_accel as na
from ntru_accel import sves

PROGRAM = [sys.executable, "-m", "ntru_accel"]


@pytest.mark.parametrize("command", ["", "frobnicate", "encrypt", "keygen a --forc"])
def test_bad_usage(cli, command):
    assert "--help" in cli.fails(command, status=2)


@pytest.mark.parametrize(
    ("raised", "status", "line"),
    [
        (KeyboardInterrupt(), 130, "interrupted"),
        (na.BuildError("c++ failed\n\n  first error\n"), 1, "c++ failed | first error"),
        (OSError(28, "No space left", "card"), 1, "card: No space left"),
    ],
)
def test_failures_become_one_line(cli, monkeypatch, raised, status, line):
    def fail(*arguments, **keywords):
        raise raised

    monkeypatch.setattr(sves.PrivateKey, "generate", fail)
    assert cli.fails("keygen alice", status) == f"ntru-accel: {line}"


def test_pipes(cli):
    cli.succeeds("keygen alice")
    data = text = "héllo\n\nworld\n".encode()
    for command in (["encrypt", "alice.pub"], ["decrypt", "alice.key"]):
        data = subprocess.check_output([*PROGRAM, *command], input=data)
    assert data == text


def test_a_reader_that_leaves_early(cli):
    cli.succeeds("keygen alice")
    Path("messages").write_text("message\n" * 1000)
    command = [*PROGRAM, "encrypt", "alice.pub", "-i", "messages"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert len(process.stderr.readlines()) == 1
    assert process.returncode == 141


def test_a_killed_command_leaves_no_scratch_file(cli):
    cli.succeeds("keygen alice")
    command = [*PROGRAM, "encrypt", "alice.pub", "-o", "sealed"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdin.write(b"message\n" * 20_000)  # More than a pipe holds, so it is at work.
        process.stdin.flush()
        assert len(os.listdir()) == 2
        process.terminate()
        assert (process.wait(60), process.stderr.read()) == (143, b"ntru-accel: ended by SIGTERM\n")
    assert sorted(os.listdir()) == ["alice.key", "alice.pub"]
