"""`ntru-accel encrypt` and `ntru-accel decrypt`: one message or ciphertext a line."""

from __future__ import annotations

import argparse
import contextlib
import itertools
import os
from collections.abc import Iterator

from .. import sves
from .._errors import DecryptionFailed, InvalidInput
from ..sves._key_formats import identify, layouts_fitting
from ..sves._parameters import set_named
from .keygen import PUBLIC_SUFFIX
from .options import Commands, add_command, add_device_options, open_device
from .reading import STANDARD_STREAM, Line, blaming, key_bytes, lines_of
from .writing import output

_CHUNK_LINES = 1024


def register(commands: Commands) -> None:
    encrypt = add_command(commands, "encrypt", "encrypt each line to a line of hex")
    encrypt.add_argument("key", metavar="PUBLIC_KEY", help="a key file: raw bytes, hex or base64")
    encrypt.add_argument("--set", help="the parameter set, where the key does not tell it")
    _add_stream_options(encrypt)
    encrypt.set_defaults(run=_encrypt)

    decrypt = add_command(commands, "decrypt", "decrypt each line of hex")
    decrypt.add_argument("key", metavar="PRIVATE_KEY", help="a key file: raw bytes, hex or base64")
    decrypt.add_argument(
        "--public",
        metavar="FILE",
        help=f"the public key, which a libntru private key needs (default: the {PUBLIC_SUFFIX} "
        "file beside it)",
    )
    _add_stream_options(decrypt)
    decrypt.set_defaults(run=_decrypt)


def _add_stream_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-i", "--input", metavar="FILE", default=STANDARD_STREAM, help="default: standard input"
    )
    parser.add_argument(
        "-o", "--output", metavar="FILE", default=STANDARD_STREAM, help="default: standard output"
    )
    parser.add_argument("--hex", action="store_true", help="messages are hex, not text")
    add_device_options(parser)


def _encrypt(arguments: argparse.Namespace) -> None:
    key = _public_key(arguments.key, arguments.set)
    with (
        lines_of(arguments.input) as lines,
        output(arguments.output) as file,
        open_device(arguments) as device,
    ):
        for chunk in _chunks(lines):
            messages = [_message(line, key, arguments.hex) for line in chunk]
            for ciphertext in key.encrypt_batch(messages, device=device):
                file.write(_hex_line(ciphertext))


def _decrypt(arguments: argparse.Namespace) -> None:
    key = _private_key(arguments.key, arguments.public)
    with (
        lines_of(arguments.input) as lines,
        output(arguments.output) as file,
        open_device(arguments) as device,
    ):
        for chunk in _chunks(line for line in lines if line.text.strip()):
            ciphertexts = [line.from_hex() for line in chunk]
            messages = key.decrypt_batch(ciphertexts, device=device, errors="none")
            for line, message in zip(chunk, messages, strict=True):
                if message is None:
                    raise DecryptionFailed(
                        f"{line.place}: the ciphertext was rejected; it is damaged, or was not "
                        f"made for this key ({key.parameter_set}, {key.dialect} dialect)"
                    )
                file.write(_hex_line(message) if arguments.hex else _text_line(message, line))


def _public_key(path: str, set_name: str | None) -> sves.PublicKey:
    if set_name is not None:
        set_named(set_name)  # An unknown name is not the file's fault.
    data = key_bytes(path)
    candidates = [layout.suite.parameters.name for layout in layouts_fitting(data)]
    with blaming(path):
        if set_name is None and len(candidates) > 1:
            raise InvalidInput(f"this key could be for {' or '.join(candidates)}: give --set")
        return sves.PublicKey.from_bytes(data, set_name)


def _private_key(path: str, public_path: str | None) -> sves.PrivateKey:
    data = key_bytes(path)
    with blaming(path):
        layout = identify(data, "private")
        if public_path is None and layout.holds_h:
            return sves.PrivateKey.from_bytes(data)
        if public_path is None:
            public_path = os.path.splitext(path)[0] + PUBLIC_SUFFIX
            if not os.path.exists(public_path):
                raise InvalidInput(
                    f"a libntru private key needs its public key, and there is no {public_path}: "
                    "give --public"
                )
    public = _public_key(public_path, layout.suite.parameters.name)
    with blaming(f"{path} with {public_path}"):
        return sves.PrivateKey.from_bytes(data, public)


def _chunks(lines: Iterator[Line]) -> Iterator[list[Line]]:
    while chunk := list(itertools.islice(lines, _CHUNK_LINES)):
        yield chunk


def _message(line: Line, key: sves.PublicKey, is_hex: bool) -> bytes:
    message = line.from_hex() if is_hex else line.text.encode()
    if len(message) > key.max_message_size:
        raise line.error(
            f"the message has {len(message)} bytes; the limit for {key.parameter_set} "
            f"is {key.max_message_size}"
        )
    return message


def _hex_line(data: bytes) -> bytes:
    return data.hex().encode() + b"\n"


def _text_line(message: bytes, source: Line) -> bytes:
    """Accept only what `encrypt` could have read as one line, so that lines stay one to one."""
    with contextlib.suppress(UnicodeDecodeError):
        if set(message.decode()).isdisjoint("\0\r\n"):
            return message + b"\n"
    raise source.error("the message is not one line of UTF-8 text: give --hex")
