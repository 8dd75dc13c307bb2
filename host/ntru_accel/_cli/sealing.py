"""`ntru-accel seal` and `ntru-accel unseal`: a file of any size."""

from __future__ import annotations

import argparse
import contextlib
from collections.abc import Iterator
from typing import BinaryIO

from .. import kem
from .._files import Output, whole_files
from .._files.keys import key_bytes
from .._runtime.device import Device
from .._support.errors import DecryptionFailed, InvalidInput
from .crypt import check_streams, reads_its_output
from .options import (
    KEY_FILE,
    Commands,
    add_command,
    add_device_options,
    add_stream_options,
    open_device,
)
from .progress import followed, is_bar_wanted
from .reading import blaming, input_file, input_name
from .writing import output, refuse_terminal


def register(commands: Commands) -> None:
    for name, summary, key, run in (
        ("seal", "encrypt a file of any size, for a key from `kem keygen`", "PUBLIC_KEY", _seal),
        ("unseal", "decrypt a sealed file", "PRIVATE_KEY", _unseal),
    ):
        parser = add_command(commands, name, summary)
        parser.add_argument("key", metavar=key, help=KEY_FILE)
        add_stream_options(parser)
        add_device_options(parser)
        parser.set_defaults(run=run)


def _seal(arguments: argparse.Namespace) -> None:
    data, sealed = key_bytes(arguments.key), output(arguments.output)
    with blaming(arguments.key):
        key = kem.PublicKey.from_bytes(data)
    if reads_its_output(arguments, sealed):
        raise InvalidInput(
            f"{sealed.name} is the input too, and only the private key could bring it back: "
            "name another file"
        )
    with _streams(arguments, sealed) as (source, file, device):
        refuse_terminal(file)
        key.seal_file(source, file, device=device)


def _unseal(arguments: argparse.Namespace) -> None:
    data = key_bytes(arguments.key)
    with blaming(arguments.key):
        key = kem.PrivateKey.from_bytes(data)
    with _streams(arguments, output(arguments.output, secret=True)) as (source, file, device):
        try:
            key.unseal_file(source, file, device=device)
        except (DecryptionFailed, InvalidInput) as error:  # `whole_files` reports its own.
            raise type(error)(f"{input_name(arguments.input)}: {error}") from None


@contextlib.contextmanager
def _streams(
    arguments: argparse.Namespace, results: Output
) -> Iterator[tuple[BinaryIO, BinaryIO, Device]]:
    check_streams(arguments, results)
    with (
        whole_files([results]) as (file,),
        input_file(arguments.input) as source,
        open_device(arguments) as device,
        (followed if is_bar_wanted(source, file) else contextlib.nullcontext)(source) as reader,
    ):
        yield reader, file, device
