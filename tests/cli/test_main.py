"""The entry point: one line and an exit status for every failure, and real pipes."""

import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import ntru_accel as na
from limits import COMMAND, complaint, run
from ntru_accel import sves
from ntru_accel._cli import info, main


def raising(error):
    def fail(*arguments, **keywords):
        raise error

    return fail


@pytest.mark.parametrize("command", ["", "frobnicate", "encrypt", "keygen a --forc"])
def test_bad_usage(cli, command):
    assert "--help" in cli.fails(command, status=2)


@pytest.mark.parametrize(
    ("raised", "status", "line"),
    [
        (KeyboardInterrupt(), 130, "interrupted"),
        (MemoryError(), 1, "out of memory"),
        (na.InvalidInput("two\nlines\x1b[2J"), 1, r"two\nlines\x1b[2J"),
        (OSError(28, "No space left", "card"), 1, "card: No space left"),
    ],
)
def test_failures_become_one_line(cli, monkeypatch, raised, status, line):
    monkeypatch.setattr(sves.PrivateKey, "generate", raising(raised))
    assert cli.fails("keygen alice", status) == f"ntru-accel: {line}"


def test_a_failure_while_the_commands_load_is_one_line():
    program = """
import runpy, sys

def exhaust_memory(event, arguments):
    if event == "import" and arguments[0] == "numpy":
        raise MemoryError

sys.addaudithook(exhaust_memory)
runpy.run_module("ntru_accel", run_name="__main__")
"""
    assert complaint(sys.executable, "-c", program, "info") == "ntru-accel: out of memory"


def test_a_tools_complaint_keeps_its_lines(capfd, monkeypatch):
    text = "c++ failed:\nframer.hpp:3: error\n    int x y;\n          ^"
    monkeypatch.setattr(info, "run", raising(na.BuildError(text)))
    assert main(["info"]) == 1
    assert capfd.readouterr().err == f"ntru-accel: {text}\n"


def test_an_unexpected_exception_is_placed_but_not_quoted(cli, monkeypatch):
    monkeypatch.setattr(info, "run", raising(KeyError("a secret")))
    line = cli.fails("info")
    assert "unexpected KeyError in test_main.py, line" in line
    assert "secret" not in line
    monkeypatch.setenv("NTRU_ACCEL_TRACEBACK", "1")
    with pytest.raises(KeyError):
        main(["info"])


def test_a_failure_in_a_thread_is_one_line(capfd, monkeypatch):
    thread = threading.Thread(target=raising(MemoryError()))
    monkeypatch.setattr(info, "run", lambda _: (thread.start(), thread.join()))
    main(["info"])
    assert capfd.readouterr().err == "ntru-accel: warning: out of memory\n"


def test_a_deleted_working_folder(cli, tmp_path):
    tmp_path.rmdir()
    assert "No such file" in cli.fails("keygen alice")
    assert "working folder no longer exists" in cli.fails("info")


def test_names_that_the_terminal_cannot_show(cli):
    result = run("env", "PYTHONIOENCODING=ascii", *COMMAND, "keygen", "Zoë\udcff")
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.startswith(r"Wrote Zo\xeb\udcff.key")
    assert os.path.exists("Zoë\udcff.key")


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("--help >/dev/full", "cannot write standard output: No space"),
        ("notebooks >&-", "cannot write standard output: it is closed"),
        ("kem encapsulate b.pub --secrets kept >/dev/full", "standard output: No space"),
        ("kem encapsulate b.pub --secrets kept >&-", "cannot write standard output"),
        ("kem encapsulate b.pub --secrets kept >>b.key", "standard output holds a key"),
        ("kem decapsulate b.key -o kept <&-", "cannot read standard input"),
        ("kem decapsulate b.key -i sent >>sent", "is the input too"),
    ],
)
def test_standard_streams_that_cannot_be_used(cli, command, expected):
    cli.succeeds("kem keygen b")
    Path("sent").touch()
    assert expected in complaint("sh", "-c", f'"$@" {command}', "sh", *COMMAND)
    assert not os.path.exists("kept")


@pytest.mark.parametrize("redirection", ["2>&-", "2>/dev/full"])
def test_without_standard_error_only_the_status_tells(redirection):
    result = run("sh", "-c", f'"$@" frobnicate {redirection}', "sh", *COMMAND)
    assert (result.returncode, result.stdout) == (2, "")


def test_pipes(cli):
    cli.succeeds("keygen alice")
    data = text = "héllo\n\nworld\n".encode()
    for command in (["encrypt", "alice.pub"], ["decrypt", "alice.key"]):
        data = subprocess.check_output([*COMMAND, *command], input=data)
    assert data == text


def test_a_reader_that_leaves_early(cli):
    cli.succeeds("keygen alice")
    Path("messages").write_text("message\n" * 1000)
    command = [*COMMAND, "encrypt", "alice.pub", "-i", "messages"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert len(process.stderr.readlines()) == 1
    assert process.returncode == 141


@pytest.mark.parametrize(
    ("number", "ending"),
    [(signal.SIGTERM, (143, b"ntru-accel: ended by SIGTERM\n")), (signal.SIGKILL, (-9, b""))],
)
def test_a_killed_command_leaves_no_plaintext(cli, number, ending):
    cli.succeeds("keygen alice --set EES443EP1")
    Path("plain").write_text("message\n")
    line = cli.succeeds("encrypt alice.pub -i plain").encode()
    command = [*COMMAND, "decrypt", "alice.key", "-o", "opened"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdin.write(line * 20_000)  # More than a pipe holds, so it is at work.
        process.stdin.flush()
        process.send_signal(number)
        assert (process.wait(60), process.stderr.read()) == ending
    assert sorted(os.listdir()) == ["alice.key", "alice.pub", "plain"]
