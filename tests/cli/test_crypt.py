import base64
import os
import stat
import sys
from pathlib import Path

import pytest

from ntru_accel._cli import main, progress, writing
from ntru_accel._cli.reading import Line
from ntru_accel._targets.backend import Backend

TEXT = "first\n\n  crème brûlée\t\nlast\n"


@pytest.fixture(autouse=True)
def files(cli, monkeypatch):
    monkeypatch.setattr(Backend, "chunk", 3)
    monkeypatch.setattr(writing, "_LINES_A_WRITE", 3)
    cli.succeeds("keygen alice --set EES443EP1")
    Path("plain").write_bytes(TEXT.encode())
    cli.succeeds("encrypt alice.pub -i plain -o sealed")


AS_SAVED = {
    "clean": str.encode,
    "no final newline": lambda text: text[:-1].encode(),
    "BOM and CRLF": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "joined files": lambda text: text.replace("\nl", "\n\ufeffl").encode("utf-8-sig"),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "UTF-16": lambda text: text.encode("utf-16"),
    "big-endian UTF-16": lambda text: f"\ufeff{text}".encode("utf-16-be"),
}


@pytest.mark.parametrize("saved", AS_SAVED.values(), ids=AS_SAVED)
def test_lines_as_people_save_them(cli, saved):
    Path("plain").write_bytes(saved(TEXT))
    ciphertexts = cli.succeeds("encrypt alice.pub -i plain")
    Path("sealed").write_bytes(saved(ciphertexts.upper().replace("\n", " \n\n")))
    assert cli.succeeds("decrypt alice.key -i sealed") == TEXT


KEY_FORMS = {
    "raw and a newline": lambda key: key + b"\n",
    "raw and CRLF": lambda key: key + b"\r\n",
    "raw and stray white space": lambda key: key + b" \t\r\r\n\n",
    "hex": lambda key: key.hex().encode(),
    "spaced hex": lambda key: f" {key.hex(' ').upper()}\r\n".encode("utf-8-sig"),
    "UTF-16 hex": lambda key: key.hex().encode("utf-16"),
    "wrapped base64": base64.encodebytes,
    "unpadded base64": lambda key: base64.b64encode(key).rstrip(b"="),
}


@pytest.mark.parametrize("form", KEY_FORMS.values(), ids=KEY_FORMS)
def test_keys_as_people_save_them(cli, form):
    for path in (Path("alice.key"), Path("alice.pub")):
        path.write_bytes(form(path.read_bytes()))
    assert cli.succeeds("decrypt alice.key -i sealed") == TEXT


@pytest.mark.parametrize("message", ["00", "410a42", "0d", "ff"])
def test_binary_messages_need_hex(cli, message):
    Path("plain").write_text(f"\n{message}\n")
    cli.succeeds("encrypt alice.pub --hex -i plain -o sealed")
    assert cli.succeeds("decrypt alice.key --hex -i sealed") == f"\n{message}\n"
    assert "sealed, line 2: the message is not one line" in cli.fails("decrypt alice.key -i sealed")


def test_empty_input(cli):
    assert cli.succeeds(f"encrypt alice.pub -i {os.devnull}") == ""
    assert cli.succeeds(f"decrypt alice.key -i {os.devnull}") == ""


def test_on_an_overlay(cli):
    cli.succeeds("encrypt alice.pub -i plain -o sealed --target emu --overlay sparse-64")
    assert cli.succeeds("decrypt alice.key -i sealed --target emu --overlay sparse-64") == TEXT


def test_asks_for_the_set_only_where_the_key_does_not_tell_it(cli):
    cli.succeeds("keygen bob --set EES401EP2")
    assert "EES401EP1 or EES401EP2: give --set" in cli.fails("encrypt bob.pub -i plain")
    cli.succeeds("encrypt bob.pub --set ees401ep2 -i plain -o sealed")
    assert cli.succeeds("decrypt bob.key -i sealed") == TEXT


def test_finding_the_public_key(cli):
    os.rename("alice.pub", "moved")
    assert "no alice.pub: give --public" in cli.fails("decrypt alice.key -i sealed")
    assert cli.succeeds("decrypt alice.key --public moved -i sealed") == TEXT

    cli.succeeds("keygen bob --dialect reference")
    cli.succeeds("encrypt bob.pub -i plain -o sealed")
    os.remove("bob.pub")
    assert cli.succeeds("decrypt bob.key -i sealed") == TEXT


@pytest.mark.parametrize(
    ("command", "contents", "complaint"),
    [
        ("encrypt alice.pub -i bad", b"\n" * 4 + b"x" * 66, "line 5: the message has 66 bytes"),
        ("encrypt alice.pub -i bad", b"ok\ncr\xe8me\n", "bad, line 2: not UTF-8"),
        ("encrypt alice.pub -i bad", "ok".encode("utf-16-le"), "bad, line 1: not UTF-8"),
        ("encrypt alice.pub -i bad", "ok".encode("utf-16")[:-1], "cut short"),
        ("encrypt alice.pub -i bad --hex", b"00\nabc\n", "bad, line 2: expected pairs of hex"),
        ("decrypt alice.key -i bad", b"0" * 70_000, "line 1: longer than the limit of 65536"),
        ("decrypt alice.key -i bad", b"\n00\n", "bad, line 2: the ciphertext was rejected"),
        ("encrypt bad -i plain", b"", "bad: the key file is empty"),
        ("encrypt bad -i plain", bytes(614), "bad: not an SVES public key"),
        ("encrypt bad -i plain", b"\x01\xbb\x08\x00\x00", "has 5 bytes; expected 614"),
        ("encrypt bad -i plain", b"01bb080", "not a whole key"),
        (
            "encrypt bad -i plain",
            b"01bb0800\r\n01bbo800",
            "bad, line 2: a character of the key is not hex",
        ),
        (
            "encrypt bad -i plain",
            b"AbsIAPzQ\n\nzz_zQQww",
            "bad, line 3: a character of the key is not base64",
        ),
        ("encrypt bad -i plain", b"0" * 70_000, "limit of 65536 bytes"),
        ("encrypt alice.key -i plain", b"", "this is a private key"),
        ("decrypt alice.pub -i sealed", b"", "this is a public key"),
        ("encrypt alice.pub -i absent", b"", "absent: No such file"),
        ("encrypt alice.pub -i plain --target abacus", b"", "abacus"),
        ("encrypt alice.pub -i plain --overlay sparse-64", b"", "needs a --target"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_leaves_no_output(cli, command, contents, complaint):
    Path("bad").write_bytes(contents)
    before = set(os.listdir())
    assert complaint in cli.fails(f"{command} -o result")
    assert set(os.listdir()) == before


def test_a_corrupt_public_key_is_refused_unless_allowed(cli):
    key = bytearray(Path("alice.pub").read_bytes())
    key[100] ^= 1
    Path("alice.pub").write_bytes(key)
    assert "--allow-corrupt" in cli.fails("encrypt alice.pub -i plain -o plain")
    assert Path("plain").read_text() == TEXT
    assert cli.succeeds("encrypt alice.pub -i plain --allow-corrupt").count("\n") == 4
    assert "not a pair, or one is corrupt" in cli.fails("decrypt alice.key -i sealed")


def test_new_plaintext_is_private_and_a_tilde_is_the_home_folder(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    cli.succeeds("decrypt ~/alice.key -i ~/sealed -o ~/opened")
    assert stat.S_IMODE(os.stat("opened").st_mode) == 0o600


def test_a_key_given_in_the_wrong_place_is_not_quoted(cli):
    key = Path("alice.key").read_bytes()
    for text in (key.hex(), base64.b64encode(key).decode()):
        assert text[:16] not in cli.fails(f"decrypt {text} -i sealed")
    assert "not text" in cli.fails("decrypt alice.key -i sealed --target emu --overlay alice.key")


def test_a_mismatched_pair(cli):
    cli.succeeds("keygen bob --set EES443EP1")
    line = cli.fails("decrypt alice.key --public bob.pub -i sealed")
    assert "alice.key with bob.pub: the keys do not match" in line


def test_a_late_failure_keeps_the_old_output(cli):
    Path("sealed").write_text(Path("sealed").read_text() + "00\n")
    Path("result").write_text("old")
    assert "line 5" in cli.fails("decrypt alice.key -i sealed -o result")
    assert Path("result").read_text() == "old"


def test_replacing_a_file_keeps_it_private_and_keeps_links_to_it(cli):
    os.chmod("sealed", 0o600)
    os.symlink("sealed", "link")
    cli.succeeds("decrypt alice.key -i link -o link")
    assert Path("sealed").read_bytes() == TEXT.encode()
    assert stat.S_IMODE(os.stat("sealed").st_mode) == 0o600


def test_output_to_a_named_pipe(cli):
    os.mkfifo("pipe")
    with open(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        cli.succeeds("decrypt alice.key -i sealed -o pipe")
        assert reader.read() == TEXT.encode()


def test_output_never_replaces_a_key(cli):
    key = Path("alice.key").read_bytes()
    assert "holds a key" in cli.fails("encrypt alice.pub -i plain -o alice.key")
    assert Path("alice.key").read_bytes() == key


def test_results_before_a_failure_reach_a_stream_and_the_first_fault_is_named(capfd):
    Path("sealed").write_text(Path("sealed").read_text() * 5 + "00\nnot hex\n")
    assert main(["decrypt", "alice.key", "-i", "sealed"]) == 1
    output, errors = capfd.readouterr()
    assert output == TEXT * 5
    assert "line 21: the ciphertext was rejected" in errors


def test_long_work_shows_a_bar_on_a_terminal(capfd, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert main(["decrypt", "alice.key", "-i", "sealed"]) == 0
    assert capfd.readouterr() == (TEXT, "")
    monkeypatch.setattr(progress, "_DELAY_SECONDS", 0)
    assert main(["decrypt", "alice.key", "-i", "sealed"]) == 0
    output, errors = capfd.readouterr()
    assert output == TEXT
    assert "0.00/4.88k" in errors


def test_the_bar_follows_results_and_not_what_is_read_ahead(monkeypatch):
    steps = []
    monkeypatch.setattr(progress, "_LINES_AN_UPDATE", 2)
    monkeypatch.setattr("tqdm.tqdm.update", lambda bar, step: steps.append(step))
    with (
        open(os.devnull, "rb") as pipe,
        progress.with_bar(pipe, (Line("", i, "") for i in range(1, 8)), len) as (lines, write),
    ):
        assert (len(list(lines)), steps) == (7, [])
        for _ in range(5):
            write(b"")
    assert steps == [2, 4]
