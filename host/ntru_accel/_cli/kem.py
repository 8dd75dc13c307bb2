"""`ntru-accel kem`: key files, and one ciphertext or shared secret a line, in hex."""

from __future__ import annotations

import argparse
import binascii
import itertools
import os
from collections.abc import Callable
from typing import TypeVar

from .. import kem
from .._errors import InvalidInput
from .._key_files import is_raw_kem_key, key_bytes
from ..kem._parameters import set_named
from .crypt import streams
from .keygen import add_pair_options, free_pair_paths, write_pair
from .options import Commands, add_command, add_device_options, open_device
from .reading import STANDARD_STREAM, Line, blaming
from .writing import line_writer, output

_Key = TypeVar("_Key")

_CHUNK_LINES = 4096


def register(commands: Commands) -> None:
    group = add_command(commands, "kem", "agree on secrets with the NTRU HPS and HRSS KEMs")
    operations = group.add_subparsers(title="commands", metavar="COMMAND", required=True)

    keygen = add_command(operations, "keygen", "make a key pair")
    add_pair_options(keygen, kem.PARAMETER_SETS, "ntruhrss701")
    add_device_options(keygen)
    keygen.set_defaults(run=_keygen)

    encapsulate = add_command(operations, "encapsulate", "make secrets and their ciphertexts")
    _add_key_options(encapsulate, "PUBLIC_KEY", "ciphertexts")
    encapsulate.add_argument("--secrets", metavar="FILE", required=True, help="for the secrets")
    encapsulate.add_argument("--count", type=int, default=1, help="how many (default: 1)")
    encapsulate.set_defaults(run=_encapsulate)

    decapsulate = add_command(operations, "decapsulate", "turn each line of hex into its secret")
    _add_key_options(decapsulate, "PRIVATE_KEY", "secrets")
    decapsulate.add_argument(
        "-i", "--input", metavar="FILE", default=STANDARD_STREAM, help="default: standard input"
    )
    decapsulate.set_defaults(run=_decapsulate)


def _add_key_options(parser: argparse.ArgumentParser, key: str, results: str) -> None:
    parser.add_argument("key", metavar=key, help="a key file: raw bytes, hex or base64")
    parser.add_argument("--set", help="refuse a key of any other parameter set")
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        default=STANDARD_STREAM,
        help=f"for the {results} (default: standard output)",
    )
    add_device_options(parser)


def _keygen(arguments: argparse.Namespace) -> None:
    paths = free_pair_paths(arguments)
    with open_device(arguments) as device:
        key = kem.PrivateKey.generate(arguments.set, device=device)
    write_pair(paths, key.to_bytes(), key.public_key().to_bytes(), replace=arguments.force)
    print(f"Wrote {' and '.join(paths)}: {key.parameter_set}.")


def _encapsulate(arguments: argparse.Namespace) -> None:
    if arguments.count < 0:
        raise InvalidInput(f"--count must be 0 or more, not {arguments.count}")
    key = _key(kem.PublicKey.from_bytes, arguments)
    # In hex, a public key looks just like a ciphertext, so `output` cannot tell that it is a key.
    places = [_place(arguments.key), _place(arguments.output), _place(arguments.secrets)]
    if len(set(places)) < len(places):
        raise InvalidInput("the key, the ciphertexts and the secrets each need a file of their own")
    with (
        open_device(arguments) as device,
        output(arguments.output) as ciphertexts,
        output(arguments.secrets, private=True) as secrets,
        line_writer(ciphertexts) as write_ciphertext,
        line_writer(secrets) as write_secret,
    ):
        for done in range(0, arguments.count, _CHUNK_LINES):
            sent = key.encapsulate_batch(min(_CHUNK_LINES, arguments.count - done), device=device)
            for ciphertext, secret in zip(*sent, strict=True):
                write_secret(binascii.hexlify(secret))
                write_ciphertext(binascii.hexlify(ciphertext))


def _decapsulate(arguments: argparse.Namespace) -> None:
    key = _key(kem.PrivateKey.from_bytes, arguments)
    with open_device(arguments) as device, streams(arguments, private=True) as (lines, write_line):
        ciphertexts = (_ciphertext(line, key) for line in lines if line.text.strip())
        while chunk := list(itertools.islice(ciphertexts, _CHUNK_LINES)):
            for secret in key.decapsulate_batch(chunk, device=device):
                write_line(binascii.hexlify(secret))


def _key(read: Callable[[bytes, str | None], _Key], arguments: argparse.Namespace) -> _Key:
    if arguments.set is not None:
        set_named(arguments.set)  # An unknown name is not the file's fault.
    data = key_bytes(arguments.key, is_raw_kem_key)
    with blaming(arguments.key):
        return read(data, arguments.set)


def _place(path: str) -> str:
    return os.path.realpath("/dev/stdout" if path == STANDARD_STREAM else path)


def _ciphertext(line: Line, key: kem.PrivateKey) -> bytes:
    ciphertext = line.from_hex()
    if len(ciphertext) != key.ciphertext_size:
        raise line.error(
            f"the ciphertext has {len(ciphertext)} bytes; "
            f"{key.parameter_set} needs {key.ciphertext_size}"
        )
    return ciphertext
