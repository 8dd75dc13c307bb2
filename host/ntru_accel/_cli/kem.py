"""`ntru-accel kem`: key files, and one ciphertext or shared secret a line, in hex."""

from __future__ import annotations

import argparse
import binascii
import dataclasses
import itertools
import os
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from .. import kem
from .._files import Output, check_outputs, user_path, whole_files
from .._files.keys import key_bytes, may_be_kem_ciphertext
from .._files.paths import descriptor_named, identity
from .._operations.kem.parameters import set_named
from .._support.errors import InvalidInput
from .ciphertexts import Ciphertext, ciphertexts_of
from .crypt import reads_its_output, streams
from .keygen import KeyPairFiles, add_pair_options
from .options import KEY_FILE, Commands, add_command, add_device_options, open_device
from .reading import STANDARD_STREAM, blaming
from .writing import line_writer, output, spare_input

_Key = TypeVar("_Key")

_CHUNK_LINES = 4096
_MOST_SECRETS = 100_000_000  # Their ciphertexts fill over 100 GB.


def register(commands: Commands) -> None:
    group = add_command(commands, "kem", "agree on secrets with the NTRU HPS and HRSS KEMs")
    operations = group.add_subparsers(title="commands", metavar="COMMAND", required=True)

    keygen = add_command(operations, "keygen", "make a key pair")
    add_pair_options(keygen, kem.PARAMETER_SETS, "ntruhrss701")
    keygen.set_defaults(run=_keygen)

    encapsulate = add_command(operations, "encapsulate", "make secrets and their ciphertexts")
    _add_key_options(encapsulate, "PUBLIC_KEY", "ciphertexts")
    add = encapsulate.add_argument
    add("--secrets", metavar="FILE", required=True, help="for the secrets")
    add("--count", type=int, default=1, help="how many (default: 1)")
    add("--force", action="store_true", help="replace existing secrets and ciphertexts")
    encapsulate.set_defaults(run=_encapsulate)

    decapsulate = add_command(operations, "decapsulate", "turn each ciphertext into its secret")
    _add_key_options(decapsulate, "PRIVATE_KEY", "secrets")
    add = decapsulate.add_argument
    add("-i", "--input", metavar="FILE", default=STANDARD_STREAM, help="default: standard input")
    add("--force", action="store_true", help="let -o replace the input")
    decapsulate.set_defaults(run=_decapsulate)


def _add_key_options(parser: argparse.ArgumentParser, key: str, results: str) -> None:
    parser.add_argument("key", metavar=key, help=KEY_FILE)
    parser.add_argument("--set", help="refuse a key of any other parameter set")
    summary = f"for the {results} (default: standard output)"
    parser.add_argument("-o", "--output", metavar="FILE", default=STANDARD_STREAM, help=summary)
    add_device_options(parser)


def _keygen(arguments: argparse.Namespace) -> None:
    pair = KeyPairFiles(arguments)
    with open_device(arguments) as device:
        key = kem.PrivateKey.generate(arguments.set, device=device)
    pair.write(key.to_bytes(arguments.format), key.public_key().to_bytes(arguments.format))
    print(f"Wrote {pair}: {key.parameter_set}.")


def _encapsulate(arguments: argparse.Namespace) -> None:
    if not 0 <= arguments.count <= _MOST_SECRETS:
        raise InvalidInput(
            f"--count must be 0 or more, and at most {_MOST_SECRETS:,}, not {arguments.count}"
        )
    key = _key(kem.PublicKey.from_bytes, arguments)
    sent_to, kept_in = output(arguments.output), _secrets_output(arguments.secrets)
    if identity(sent_to.path) == identity(kept_in.path) != identity(os.devnull):
        raise InvalidInput("the ciphertexts and the secrets each need a file of their own")
    outputs = [_irreplaceable(each, arguments.force) for each in (sent_to, kept_in)]
    spare_input(arguments.key, outputs)
    with (
        whole_files(outputs) as (ciphertexts, secrets),
        open_device(arguments) as device,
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
    secrets = _secrets_output(arguments.output)
    if reads_its_output(arguments, secrets):
        # A wrong key gives wrong secrets and no error, and then the ciphertexts would be gone.
        secrets = _irreplaceable(secrets, arguments.force)
    read = partial(ciphertexts_of, size=key.ciphertext_size)
    with streams(arguments, secrets, read) as (found, write_line, device):
        ciphertexts = (_checked(each, key) for each in found)
        while chunk := list(itertools.islice(ciphertexts, _CHUNK_LINES)):
            for secret in key.decapsulate_batch(chunk, device=device):
                write_line(binascii.hexlify(secret))


def _key(read: Callable[[bytes, str | None], _Key], arguments: argparse.Namespace) -> _Key:
    if arguments.set is not None:
        set_named(arguments.set)  # An unknown name is not the file's fault.
    data = key_bytes(arguments.key)
    with blaming(arguments.key):
        return read(data, arguments.set)


def _secrets_output(path: str) -> Output:
    return dataclasses.replace(output(path), key_material=True)


def _irreplaceable(target: Output, force: bool) -> Output:
    """For a file whose earlier contents could not be made again. An empty one has none."""
    path = user_path(target.path)
    if descriptor_named(path) is not None or not os.path.isfile(path):
        return dataclasses.replace(target, replace=force or os.path.islink(path))
    target = dataclasses.replace(target, replace_key=may_be_kem_ciphertext(path))
    if os.path.getsize(path) and not force:
        check_outputs([target])  # Do not advise what would be refused too.
        raise InvalidInput(
            f"{target.name} exists, and what it holds cannot be made again: name another file, "
            "or replace it with --force"
        )
    return target


def _checked(ciphertext: Ciphertext, key: kem.PrivateKey) -> bytes:
    if ciphertext.size != key.ciphertext_size:
        raise InvalidInput(
            f"{ciphertext.place}: the ciphertext has {ciphertext.size} bytes; "
            f"{key.parameter_set} needs {key.ciphertext_size}"
        )
    return ciphertext.data
