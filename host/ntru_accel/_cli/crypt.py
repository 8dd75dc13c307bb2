"""`ntru-accel encrypt` and `ntru-accel decrypt`: one message or ciphertext a line."""

from __future__ import annotations

import argparse
import binascii
import contextlib
import io
import os
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeVar

from .. import sves
from .._files import Output, user_path, whole_files
from .._files.keys import PUBLIC_SUFFIX, key_bytes
from .._files.paths import descriptor_named
from .._operations.foreign_keys import raw_key
from .._operations.sves.key_formats import identify, layouts_fitting
from .._operations.sves.parameters import LONGER_DATA, dialect_named, rejection_hint, set_named
from .._runtime.device import Device
from .._support.errors import DecryptionFailed, InvalidInput
from .ciphertexts import Ciphertext, ciphertexts_of
from .options import (
    KEY_FILE,
    Commands,
    add_command,
    add_device_options,
    add_stream_options,
    open_device,
)
from .progress import is_bar_wanted, with_bar
from .reading import STANDARD_STREAM, Line, blaming, input_file, lines_of
from .writing import WriteLine, is_same_file, line_writer, output, spare_input

_Item = TypeVar("_Item")


def register(commands: Commands) -> None:
    encrypt = add_command(commands, "encrypt", "encrypt short lines; for a file, use seal")
    encrypt.add_argument("key", metavar="PUBLIC_KEY", help=KEY_FILE)
    encrypt.add_argument("--set", help="the parameter set, where the key does not tell it")
    encrypt.add_argument(
        "--allow-corrupt", action="store_true", help="use a key that fails the check of its sum"
    )
    _add_shared_options(encrypt)
    encrypt.set_defaults(run=_encrypt)

    decrypt = add_command(commands, "decrypt", "decrypt each ciphertext to a line")
    decrypt.add_argument("key", metavar="PRIVATE_KEY", help=KEY_FILE)
    decrypt.add_argument(
        "--public",
        metavar="FILE",
        help=f"the public key, which a libntru private key needs (default: the {PUBLIC_SUFFIX} "
        "file beside it)",
    )
    _add_shared_options(decrypt)
    decrypt.set_defaults(run=_decrypt)


def _add_shared_options(parser: argparse.ArgumentParser) -> None:
    add_stream_options(parser)
    parser.add_argument("--hex", action="store_true", help="messages are hex, not text")
    parser.add_argument("--dialect", help="needed only for strongswan, which a key cannot show")
    add_device_options(parser)


def _encrypt(arguments: argparse.Namespace) -> None:
    key = _public_key(arguments.key, arguments.set, arguments.dialect, arguments.allow_corrupt)
    read = partial(lines_of, advice=LONGER_DATA)
    with streams(arguments, output(arguments.output), read) as (lines, write_line, device):
        messages = _messages(lines, key, arguments.hex)
        for ciphertext in key.encrypt_stream(messages, device=device):
            write_line(binascii.hexlify(ciphertext))


def _decrypt(arguments: argparse.Namespace) -> None:
    key = _private_key(arguments.key, arguments.public, arguments.dialect)
    in_flight: deque[Ciphertext] = deque()

    def noted(ciphertexts: Iterator[Ciphertext]) -> Iterator[bytes]:
        for each in ciphertexts:
            in_flight.append(each)
            data, each.data = each.data, b""  # Thousands are in flight.
            yield data

    plaintext = output(arguments.output, secret=True)
    read = partial(ciphertexts_of, size=key.ciphertext_size)
    with streams(arguments, plaintext, read) as (ciphertexts, write_line, device):
        for message in key.decrypt_stream(noted(ciphertexts), device=device, errors="none"):
            source = in_flight.popleft()
            if message is None:
                raise _rejection(source, key)
            write_line(binascii.hexlify(message) if arguments.hex else _as_text(message, source))


def _rejection(ciphertext: Ciphertext, key: sves.PrivateKey) -> DecryptionFailed:
    if ciphertext.size != key.ciphertext_size:
        cause = (
            f"it has {ciphertext.size} bytes, and {key.parameter_set} needs {key.ciphertext_size}"
        )
    else:
        cause = (
            f"it is damaged, or was not made for this key ({key.parameter_set}, {key.dialect} "
            f"dialect){rejection_hint(key.parameter_set, key.dialect)}"
        )
    return DecryptionFailed(f"{ciphertext.place}: the ciphertext was rejected; {cause}")


@contextlib.contextmanager
def streams(
    arguments: argparse.Namespace,
    results: Output,
    read: Callable[[io.BufferedReader, str], Iterator[_Item]],
) -> Iterator[tuple[Iterator[_Item], WriteLine, Device]]:
    """Open --input, --output and the device. Each item that is read gives a line of output."""
    check_streams(arguments, results)
    with (
        whole_files([results]) as (file,),
        input_file(arguments.input) as source,
        line_writer(file) as write_line,
        open_device(arguments) as device,
    ):
        items = read(source, arguments.input)
        if is_bar_wanted(source, file):
            with with_bar(source, items, write_line) as followed:
                yield *followed, device
        else:
            yield items, write_line, device


def check_streams(arguments: argparse.Namespace, results: Output) -> None:
    if descriptor_named(results.path) is not None and reads_its_output(arguments, results):
        raise InvalidInput(f"{results.name} is the input too, which would then never end")
    if arguments.overlay is not None:
        spare_input(arguments.overlay, [results])


def reads_its_output(arguments: argparse.Namespace, results: Output) -> bool:
    is_piped = arguments.input == STANDARD_STREAM
    return is_same_file("/dev/stdin" if is_piped else arguments.input, results)


def _public_key(
    path: str, set_name: str | None, dialect: str | None, allow_corrupt: bool
) -> sves.PublicKey:
    if set_name is not None:
        set_named(set_name)  # An unknown name is not the file's fault.
    if dialect is not None:
        dialect_named(dialect)
    data = key_bytes(path)
    with blaming(path):
        data = raw_key(data, "sves", "public")
        candidates = [layout.suite.parameters.name for layout in layouts_fitting(data)]
        if set_name is None and len(candidates) > 1:
            raise InvalidInput(f"this key could be for {' or '.join(candidates)}: give --set")
        key = sves.PublicKey.from_bytes(data, set_name, dialect=dialect, allow_corrupt=True)
    if not allow_corrupt:
        try:
            sves.PublicKey.from_bytes(data, set_name)
        except InvalidInput:  # Its advice is for Python.
            raise InvalidInput(
                f"{path}: the public key is corrupt, so probably no private key could decrypt "
                "for it; get a new copy, or go on with --allow-corrupt"
            ) from None
    return key


def _private_key(path: str, public_path: str | None, dialect: str | None) -> sves.PrivateKey:
    if dialect is not None:
        dialect_named(dialect)
    data = key_bytes(path)
    with blaming(path):
        layout = identify(raw_key(data, "sves", "private"), "private")
        if public_path is None and layout.holds_h:
            return sves.PrivateKey.from_bytes(data, dialect=dialect)
        if public_path is None:
            public_path = os.path.splitext(path)[0] + PUBLIC_SUFFIX
            if not os.path.exists(user_path(public_path)):
                raise InvalidInput(
                    f"a libntru private key needs its public key, and there is no {public_path}: "
                    "give --public"
                )
    # That the two keys are a pair is the stronger check.
    public = _public_key(public_path, layout.suite.parameters.name, dialect, allow_corrupt=True)
    with blaming(f"{path} with {public_path}"):
        return sves.PrivateKey.from_bytes(data, public, dialect=dialect)


def _messages(lines: Iterator[Line], key: sves.PublicKey, is_hex: bool) -> Iterator[bytes]:
    limit = key.max_message_size
    for line in lines:
        message = line.from_hex() if is_hex else line.text.encode()
        if len(message) > limit:
            raise line.error(
                f"the message has {len(message)} bytes; the limit for {key.parameter_set} "
                f"is {limit}{LONGER_DATA}"
            )
        yield message


def _as_text(message: bytes, source: Ciphertext) -> bytes:
    """Accept only what `encrypt` could have read as one line, so that lines stay one to one."""
    try:
        text = message.decode()
    except UnicodeDecodeError:
        pass
    else:
        if "\0" not in text and "\r" not in text and "\n" not in text:
            return message
    raise InvalidInput(f"{source.place}: the message is not one line of UTF-8 text: give --hex")
