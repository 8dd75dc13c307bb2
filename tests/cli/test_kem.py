import base64
import json
import os
import stat
from pathlib import Path

import pytest

from ntru_accel import kem
from ntru_accel._cli import kem as command


@pytest.fixture
def key(cli):
    assert cli.succeeds("kem keygen a") == "Wrote a.key and a.pub: ntruhrss701.\n"
    return kem.PrivateKey.from_bytes(Path("a.key").read_bytes())


def lines(path):
    return list(map(bytes.fromhex, Path(path).read_text().splitlines()))


def test_both_sides_get_the_same_private_secrets(cli, key, monkeypatch):
    monkeypatch.setattr(command, "_CHUNK_LINES", 4)
    Path("received").touch(0o644)
    for count in (1, 10):  # One line of ciphertext is not mistaken for a key, and so is replaced.
        cli.succeeds(f"kem encapsulate a.pub --count {count} -o sent --secrets kept --force")
        cli.succeeds("kem decapsulate a.key -i sent -o received")
        assert lines("kept") == lines("received") == key.decapsulate_batch(lines("sent"))
        assert len(set(lines("kept"))) == count
    for path in ("a.key", "kept", "received"):
        assert stat.S_IMODE(os.stat(path).st_mode) == 0o600


def test_an_empty_file_needs_no_force(cli, key):
    Path("kept").touch()  # As from mktemp.
    cli.succeeds("kem encapsulate a.pub --secrets kept")
    assert len(lines("kept")) == 1


def test_a_public_key_in_hex_is_spared_though_it_looks_like_a_ciphertext(cli, key):
    for name in ("hex", "hex.pub"):
        Path(name).write_text(key.public_key().to_bytes().hex() + "\n")
    assert "holds a key" in cli.fails(f"kem decapsulate a.key -i {os.devnull} -o hex")
    assert "holds a key" in cli.fails("kem encapsulate a.pub --secrets kept -o hex.pub --force")
    assert "also read" in cli.fails("kem encapsulate hex --secrets kept -o hex --force")


def test_all_three_on_an_overlay(cli):
    where = "--target emu --overlay mac-701"
    cli.succeeds(f"kem keygen b --set NTRUHPS2048509 {where}")
    Path("sent").write_text(cli.succeeds(f"kem encapsulate b.pub --secrets kept {where}"))
    assert cli.succeeds(f"kem decapsulate b.key -i sent {where}") == Path("kept").read_text()
    assert "mac-701 can" in cli.fails("kem decapsulate b.key -i sent --target emu")


@pytest.mark.parametrize(
    "saved",
    [
        lambda raw: raw + b"\r\n",
        lambda raw: raw.hex(" ").upper().encode(),
        lambda raw: (raw.hex() + "\r\n").encode("utf-16"),
        base64.encodebytes,
        lambda raw: base64.b64encode(raw).ljust(2366, b"\n"),  # The size of another raw key.
    ],
)
def test_keys_as_people_save_them(cli, key, saved):
    for path in map(Path, ("a.key", "a.pub")):
        path.write_bytes(saved(path.read_bytes()))
    Path("sent").write_text("\r\n" + cli.succeeds("kem encapsulate a.pub --secrets kept").upper())
    assert cli.succeeds("kem decapsulate a.key -i sent") == Path("kept").read_text()
    assert "holds a key" in cli.fails("kem decapsulate a.key -i sent -o a.key")


def test_bench_times_both_operations(cli):
    targets = "--target cpu --target emu --overlay sparse-64 --max-batch 1"
    assert "mac-701 can" in cli.succeeds(f"bench NTRUHPS2048509 {targets} --json out.json")
    rows = json.loads(Path("out.json").read_text())["measurements"]
    assert [(row["target"], row["operation"], row["memory"]) for row in rows] == [
        ("cpu", "encapsulate", "host"),
        ("cpu", "encapsulate", "array"),
        ("cpu", "decapsulate", "host"),
        ("cpu", "decapsulate", "array"),
        ("emu", "encapsulate", "host"),
    ]
    refused = "bench ntruhrss701 --key-per-operation --operation encapsulate"
    assert "choose from convolve" in cli.fails(refused)


def test_bad_input_loses_nothing(cli, key):
    Path("sent").write_text("ff" * 1138 + "\n" + "ff" * 1137 + "\n")
    Path("cut.pub").write_bytes(Path("a.pub").read_bytes()[:-1])
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for arguments, complaint in {
        "keygen a": "a.key exists",
        "keygen b --set EES743EP1": "unknown KEM set",
        "decapsulate a.key -i sent -o out": "sent, line 2: the ciphertext has 1137 bytes",
        "decapsulate a.pub -i sent": "the size of a public key of ntruhrss701",
        "decapsulate a.key -i sent -o a.pub": "holds a key",
        "encapsulate cut.pub --secrets out": "cut.pub: ",
        "encapsulate a.pub --secrets out --set ntruhps2048509": "it must have 699",
        "encapsulate a.pub --secrets out --count -1": "0 or more",
        "encapsulate a.pub --secrets a.key -o out": "holds a key",
        "encapsulate a.pub --secrets out -o ./out": "a file of their own",
        "encapsulate a.pub --secrets sent -o /dev/full --force": "No space",
        "encapsulate a.pub --secrets /dev/full -o sent --force": "No space",
        "encapsulate a.pub --secrets sent": "sent exists, and what it holds cannot be made again",
        "encapsulate a.pub --secrets out -o sent": "--force",
        "encapsulate a.pub --secrets a.key --force": "holds a key",
        "encapsulate a.pub --secrets out -o a.pub --force": "also read",
        "decapsulate a.key -i sent -o ./sent": "--force",
        "encapsulate a.pub --secrets -": "a file of their own",
    }.items():
        assert complaint in cli.fails(f"kem {arguments}")
    assert "--secrets" in cli.fails("kem encapsulate a.pub", status=2)
    assert "COMMAND" in cli.fails("kem", status=2)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
