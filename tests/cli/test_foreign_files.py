"""seal, unseal, pubkey, and keys and ciphertexts in other forms."""

import base64
import os
import sys
import textwrap
from pathlib import Path

import pytest

from ntru_accel import kem, sves
from ntru_accel._cli import main, progress

PHOTO = b"\xff\xd8\xff" + bytes(range(256)) * 600


@pytest.mark.parametrize("form", ["raw", "der", "pem"])
def test_sealing_with_keys_in_each_format(cli, form):
    Path("photo").write_bytes(PHOTO)
    cli.succeeds(f"kem keygen a --format {form}")
    cli.succeeds("seal a.pub -i photo -o sealed")
    cli.succeeds("unseal a.key -i sealed -o opened")
    assert Path("opened").read_bytes() == PHOTO
    cli.succeeds(f"pubkey a.key -o again --format {form}")
    assert Path("again").read_bytes() == Path("a.pub").read_bytes()
    for key in ("a.key", "a.pub"):
        assert "holds a key" in cli.fails(f"unseal a.key -i sealed -o {key}")


def test_sealing_shows_a_bar_on_a_terminal(cli, capfd, monkeypatch):
    Path("photo").write_bytes(PHOTO)
    cli.succeeds("kem keygen a")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr(progress, "_DELAY_SECONDS", 0)
    assert main(["seal", "a.pub", "-i", "photo", "-o", "sealed"]) == 0
    assert "/154k" in capfd.readouterr().err
    assert (
        kem.PrivateKey.from_bytes(Path("a.key").read_bytes()).unseal(Path("sealed").read_bytes())
        == PHOTO
    )


def test_mistakes_name_the_way_out_and_lose_nothing(cli):
    Path("photo").write_bytes(PHOTO)
    for command in ("kem keygen k", "keygen s", "seal k.pub -i photo -o sealed"):
        cli.succeeds(command)
    Path("cut").write_bytes(Path("sealed").read_bytes()[: 1148 + 2 * (65536 + 16)])
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for command, complaint in {
        "encrypt s.pub -i photo -o out": "ntru-accel seal",
        "encrypt k.pub -i photo -o out": "ntru-accel kem encapsulate",
        "decrypt k.key -i sealed -o out": "ntru-accel unseal",
        "decrypt s.key -i sealed -o out": "ntru-accel unseal",
        "seal s.pub -i photo -o out": "ntru-accel kem keygen",
        "seal k.key -i photo -o out": "private key",
        "seal k.pub -i photo -o photo": "is the input too",
        "seal k.pub -i photo -o /dev/full": "No space",
        "unseal k.key -i cut -o photo": "cut: the sealed file is cut short",
        "unseal k.key -i photo -o out": "photo: this is not a sealed file",
        "unseal sealed -i k.key -o out": "larger than the limit",
        "pubkey s.key -o out": "cannot be recovered",
        "pubkey k.pub -o out": "public key",
        "pubkey k.key -o k.key": "holds a key",
        "keygen t --format pem --dialect libntru": "--dialect reference",
        "encrypt s.pub --dialect strongswan -i photo": "format of the libntru dialect",
    }.items():
        assert complaint in cli.fails(command)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_an_sves_pair_with_pem_and_strongswans_rule(cli):
    assert "reference dialect" in cli.succeeds("keygen a --format pem")
    assert cli.succeeds("pubkey a.key --format pem") == Path("a.pub").read_text()
    assert "expected a private key" in cli.fails("pubkey a.pub -o out")
    Path("plain").write_text("one\n" * 9)
    cli.succeeds("encrypt a.pub --dialect strongswan -i plain -o sent")
    assert cli.succeeds("decrypt a.key --public a.pub --dialect strongswan -i sent") == "one\n" * 9
    assert "dialect strongswan" in cli.fails("decrypt a.key -i sent")


def wrapped(text, width, ending="\n"):
    return "".join(line + ending for line in textwrap.wrap(text, width)).encode()


def each(form):
    return lambda ciphertexts: b"".join(map(form, ciphertexts))


def joined(form):
    return lambda ciphertexts: form(b"".join(ciphertexts))


FORMS = {
    "raw": b"".join,
    "base64": each(lambda data: base64.b64encode(data) + b"\n"),
    "unpadded base64": each(lambda data: base64.b64encode(data).rstrip(b"=") + b"\r\n"),
    "base64, as by mail": each(base64.encodebytes),
    "base64, its padding alone": each(lambda data: wrapped(base64.b64encode(data).decode(), 22)),
    "wrapped hex": each(lambda data: wrapped(data.hex(), 60)),
    "an odd width, double spaced": each(lambda data: wrapped(data.hex().upper(), 75, " \r\n\r\n")),
    "hex with colons": each(lambda data: wrapped(data.hex(":"), 45)),
    "ragged hex": each(lambda data: f"{data[:9].hex()}\n{data[9:].hex()}\n".encode()),
    "UTF-16": lambda some: each(base64.encodebytes)(some).decode().encode("utf-16"),
    "base64 of a raw file": joined(base64.encodebytes),
    "that on one line": joined(base64.b64encode),
    "that in lines of 22": joined(lambda data: wrapped(base64.b64encode(data).decode(), 22)),
    "hex of a raw file": joined(lambda data: wrapped(data.hex(), 60)),
}


@pytest.fixture(params=["EES443EP1", "ntruhps2048509", "ntruhps4096821"])
def recipient(request, cli, rng):
    """The command, three ciphertexts, and the line that each gives."""
    if request.param in kem.PARAMETER_SETS:
        key, command = kem.PrivateKey.generate(request.param, rng=rng), "kem decapsulate"
        ciphertexts, results = key.public_key().encapsulate_batch(3, rng=rng)
    else:
        key = sves.PrivateKey.generate(request.param, dialect="reference", rng=rng)
        command, results = "decrypt --hex", [b"a", b"", b"c"]
        ciphertexts = key.public_key().encrypt_batch(results, rng=rng)
    Path("key").write_text(key.to_bytes().hex(":"))
    return f"{command} key -i sent", ciphertexts, [f"{result.hex()}\n" for result in results]


def test_ciphertexts_as_people_save_them(cli, recipient):
    command, ciphertexts, results = recipient
    for name, form in FORMS.items():
        for count in (1, 3):
            Path("sent").write_bytes(form(ciphertexts[:count]))
            assert cli.succeeds(command) == "".join(results[:count]), name
    Path("sent").write_bytes(ciphertexts[0] + b"\r\n")
    assert cli.succeeds(command) == results[0]


def test_what_is_no_whole_ciphertext_is_refused(cli, recipient):
    """The KEM would turn any bytes of the right size into a secret."""
    command, (first, second, _), _ = recipient
    lines = wrapped(first.hex(), 60).splitlines(keepends=True)
    for data in (
        first[:-1],
        first + b"x",
        first[:-1] + b"\r\n" + second[:-1] + b"\r\n",
        first + b"\n" + second[:-1] + b"\r\n",
        b"".join(lines[1:]) + wrapped(second.hex(), 60),
        b"Ciphertext\n" + base64.encodebytes(first),
        first.hex()[: len(first) * 4 // 3].encode(),  # As long as its base64.
        f"{first[:-1].hex()}\n{second.hex()}00\n".encode(),
        base64.urlsafe_b64encode(first),
    ):
        Path("sent").write_bytes(data)
        assert "sent" in cli.fails(f"{command} -o out")
        assert not os.path.exists("out")
