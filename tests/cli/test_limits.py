"""Input past a limit is refused within 2 processor seconds and 1 GB."""

import os
import threading
from pathlib import Path

import pytest

from limits import CAPPED, COMMAND, complaint
from ntru_accel._files import inputs

OVERLAYS = {
    "dotted.toml": "a." * 30_000 + "a=1",
    "tables.toml": "[" + "a." * 999 + "a]\n" + "".join(f"k{i}=1\n" for i in range(7000)),
    "quotes.toml": 'a = "' + '\\"' * 30_000,
    "number.toml": 'engine = "sparse"\nlanes = 0x' + "f" * 60_000,
}


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("synth dotted.toml", "limit of 100 dots"),
        ("synth tables.toml", "limit of 100 dots"),
        ("synth quotes.toml", "Unterminated string"),
        ("synth number.toml", "limit of 100 characters"),
        ("synth /dev/zero", "limit of 65536 bytes"),
        ("synth pipe", "nothing wrote to this pipe"),
        ("decrypt /dev/zero", "limit of 65536 bytes"),
        ("kem decapsulate pipe", "nothing wrote to this pipe"),
        ("kem decapsulate b.key -i /dev/zero", "line 1: not UTF-8"),
        ("kem encapsulate b.pub --secrets kept --count 1000000000000", "at most 100,000,000"),
        pytest.param(f"bench --max-batch {'9' * 5000}", "4096 characters", id="long argument"),
        pytest.param("bench" + " --target=cpu" * 50_000, "1000 arguments", id="many arguments"),
    ],
)
def test_refusal(cli, command, expected):
    cli.succeeds("kem keygen b")
    os.mkfifo("pipe")
    for name, text in OVERLAYS.items():
        Path(name).write_text(text)
    assert expected in complaint(*CAPPED, *COMMAND, *command.split())


def test_a_long_value_is_not_quoted_whole(cli):
    assert len(cli.fails(f"kem encapsulate b.pub --secrets kept --count {'9' * 4000}")) < 1100


def test_a_key_may_come_through_a_pipe(cli, monkeypatch):
    cli.succeeds("kem keygen b")
    os.mkfifo("pipe")
    monkeypatch.setattr(inputs, "WRITER_SECONDS", 60)
    writer = threading.Timer(0.1, Path("pipe").write_bytes, [Path("b.pub").read_bytes()])
    writer.start()
    cli.succeeds("kem encapsulate pipe --secrets kept")
    writer.join()

    monkeypatch.setattr(inputs, "READ_SECONDS", 0.1)
    with open("pipe", "r+b", buffering=0):
        assert "did not arrive" in cli.fails(f"kem encapsulate pipe --secrets {os.devnull}")
