"""`ntru-accel encrypt` and `ntru-accel decrypt`: one message or ciphertext a line."""

from __future__ import annotations

import argparse
import binascii
import contextlib
import os
import sys
from collections import deque
from collections.abc import Iterator

from .. import sves
from .._files import Output, user_path, whole_files
from .._files.keys import PUBLIC_SUFFIX, key_bytes
from .._files.paths import descriptor_named
from .._operations.sves.key_formats import identify, layouts_fitting
from .._operations.sves.parameters import LONGER_DATA, set_named
from .._runtime.device import Device
from .._support.errors import DecryptionFailed, InvalidInput
from .options import Commands, add_command, add_device_options, open_device
from .progress import with_bar
from .reading import STANDARD_STREAM, Line, blaming, input_file, lines_of
from .writing import WriteLine, is_same_file, line_writer, output, spare_input


def register(commands: Commands) -> None:
    encrypt = add_command(commands, "encrypt", "encrypt each line to a line of hex")
    encrypt.add_argument("key", metavar="PUBLIC_KEY", help="a key file: raw bytes, hex or base64")
    encrypt.add_argument("--set", help="the parameter set, where the key does not tell it")
    encrypt.add_argument(
        "--allow-corrupt", action="store_true", help="use a key that fails the check of its sum"
    )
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
    add = parser.add_argument
    add("-i", "--input", metavar="FILE", default=STANDARD_STREAM, help="default: standard input")
    add("-o", "--output", metavar="FILE", default=STANDARD_STREAM, help="default: standard output")
    add("--hex", action="store_true", help="messages are hex, not text")
    add_device_options(parser)


def _encrypt(arguments: argparse.Namespace) -> None:
    key = _public_key(arguments.key, arguments.set, allow_corrupt=arguments.allow_corrupt)
    with streams(arguments, output(arguments.output)) as (lines, write_line, device):
        messages = _messages(lines, key, arguments.hex)
        for ciphertext in key.encrypt_stream(messages, device=device):
            write_line(binascii.hexlify(ciphertext))


def _decrypt(arguments: argparse.Namespace) -> None:
    key = _private_key(arguments.key, arguments.public)
    # Thousands of lines are in flight, so little is kept of each, however long it is.
    in_flight: deque[Line] = deque()
    too_long = key.ciphertext_size + 1

    def ciphertexts(lines: Iterator[Line]) -> Iterator[bytes]:
        for line in lines:
            if line.text.strip():
                in_flight.append(line)
                ciphertext, line.text = line.from_hex(), ""
                yield ciphertext[:too_long]

    plaintext = output(arguments.output, secret=True)
    with streams(arguments, plaintext) as (lines, write_line, device):
        for message in key.decrypt_stream(ciphertexts(lines), device=device, errors="none"):
            line = in_flight.popleft()
            if message is None:
                raise DecryptionFailed(
                    f"{line.place}: the ciphertext was rejected; it is damaged, or was not "
                    f"made for this key ({key.parameter_set}, {key.dialect} dialect)"
                )
            write_line(binascii.hexlify(message) if arguments.hex else _as_text(message, line))


@contextlib.contextmanager
def streams(
    arguments: argparse.Namespace, results: Output
) -> Iterator[tuple[Iterator[Line], WriteLine, Device]]:
    """Open --input, --output and the device. A bar needs a terminal that neither file uses."""
    if descriptor_named(results.path) is not None and reads_its_output(arguments, results):
        raise InvalidInput(f"{results.name} is the input too, which would then never end")
    if arguments.overlay is not None:
        spare_input(arguments.overlay, [results])
    with (
        whole_files([results]) as (file,),
        input_file(arguments.input) as source,
        line_writer(file) as write_line,
        open_device(arguments) as device,
    ):
        lines = lines_of(source, arguments.input)
        if sys.stderr is None or not sys.stderr.isatty() or file.isatty() or source.isatty():
            yield lines, write_line, device
        else:
            with with_bar(source, lines, write_line) as followed:
                yield *followed, device


def reads_its_output(arguments: argparse.Namespace, results: Output) -> bool:
    is_piped = arguments.input == STANDARD_STREAM
    return is_same_file("/dev/stdin" if is_piped else arguments.input, results)


def _public_key(path: str, set_name: str | None, *, allow_corrupt: bool) -> sves.PublicKey:
    if set_name is not None:
        set_named(set_name)  # An unknown name is not the file's fault.
    data = key_bytes(path)
    candidates = [layout.suite.parameters.name for layout in layouts_fitting(data)]
    with blaming(path):
        if set_name is None and len(candidates) > 1:
            raise InvalidInput(f"this key could be for {' or '.join(candidates)}: give --set")
        key = sves.PublicKey.from_bytes(data, set_name, allow_corrupt=True)
    if not allow_corrupt:
        try:
            sves.PublicKey.from_bytes(data, set_name)
        except InvalidInput:  # Its advice is for Python.
            raise InvalidInput(
                f"{path}: the public key is corrupt, so probably no private key could decrypt "
                "for it; get a new copy, or go on with --allow-corrupt"
            ) from None
    return key


def _private_key(path: str, public_path: str | None) -> sves.PrivateKey:
    data = key_bytes(path)
    with blaming(path):
        layout = identify(data, "private")
        if public_path is None and layout.holds_h:
            return sves.PrivateKey.from_bytes(data)
        if public_path is None:
            public_path = os.path.splitext(path)[0] + PUBLIC_SUFFIX
            if not os.path.exists(user_path(public_path)):
                raise InvalidInput(
                    f"a libntru private key needs its public key, and there is no {public_path}: "
                    "give --public"
                )
    # That the two keys are a pair is the stronger check.
    public = _public_key(public_path, layout.suite.parameters.name, allow_corrupt=True)
    with blaming(f"{path} with {public_path}"):
        return sves.PrivateKey.from_bytes(data, public)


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


def _as_text(message: bytes, source: Line) -> bytes:
    """Accept only what `encrypt` could have read as one line, so that lines stay one to one."""
    try:
        text = message.decode()
    except UnicodeDecodeError:
        pass
    else:
        if "\0" not in text and "\r" not in text and "\n" not in text:
            return message
    raise source.error("the message is not one line of UTF-8 text: give --hex")
