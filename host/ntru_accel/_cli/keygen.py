"""`ntru-accel keygen` and `ntru-accel pubkey`."""

from __future__ import annotations

import argparse
import os
from collections.abc import Sequence

from .. import kem, sves
from .._files import Output, check_outputs, user_path, whole_files
from .._files.keys import PRIVATE_SUFFIX, PUBLIC_SUFFIX, key_bytes
from .._operations.foreign_keys import FORMATS, raw_key, scheme_of_private
from .._operations.sves.key_formats import identify
from .._runtime.device import Device
from .._support.errors import InvalidInput
from .options import KEY_FILE, Commands, add_command, add_device_options, open_device
from .reading import STANDARD_STREAM, blaming
from .writing import output, refuse_terminal


class _Default(str):
    """Tells an option that was left out from one that was given the same value."""


def register(commands: Commands) -> None:
    parser = add_command(commands, "keygen", "make an NTRUEncrypt key pair")
    add_pair_options(parser, sves.PARAMETER_SETS, "EES743EP1")
    parser.add_argument(
        "--dialect",
        default=_Default("libntru"),
        help=f"whose bytes to use: {', '.join(sves.DIALECTS)} (default: %(default)s, or reference "
        "for DER and PEM)",
    )
    parser.set_defaults(run=_run)

    pubkey = add_command(commands, "pubkey", "write the public key of a private key")
    pubkey.add_argument("key", metavar="PRIVATE_KEY", help=KEY_FILE)
    pubkey.add_argument(
        "-o", "--output", metavar="FILE", default=STANDARD_STREAM, help="default: standard output"
    )
    _add_format(pubkey)
    add_device_options(pubkey)
    pubkey.set_defaults(run=_write_public_key)


def _add_format(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--format", type=str.lower, choices=FORMATS, default="raw", help="default: %(default)s"
    )


def add_pair_options(parser: argparse.ArgumentParser, sets: Sequence[str], default: str) -> None:
    parser.add_argument(
        "name", metavar="NAME", help=f"writes NAME{PRIVATE_SUFFIX} and NAME{PUBLIC_SUFFIX}"
    )
    parser.add_argument(
        "--set", default=default, help=f"one of {', '.join(sets)} (default: %(default)s)"
    )
    parser.add_argument("--force", action="store_true", help="replace existing key files")
    _add_format(parser)
    add_device_options(parser)


def _run(arguments: argparse.Namespace) -> None:
    pair, form, dialect = KeyPairFiles(arguments), arguments.format, arguments.dialect
    if form != "raw" and isinstance(dialect, _Default):
        dialect = "reference"
    with open_device(arguments) as device:
        key = sves.PrivateKey.generate(arguments.set, dialect=dialect, device=device)
    if form != "raw" and key.dialect == "libntru":
        raise InvalidInput(f"libntru has no {form.upper()}: give --dialect reference")
    pair.write(key.to_bytes(), key.public_key().to_bytes(form))
    print(
        f"Wrote {pair}: {key.parameter_set}, {key.dialect} dialect, "
        f"messages of up to {key.max_message_size} bytes."
    )
    if form != "raw":
        print(f"The private key is raw, since no NTRUEncrypt library reads one in {form.upper()}.")


def _write_public_key(arguments: argparse.Namespace) -> None:
    data = key_bytes(arguments.key)
    with open_device(arguments) as device, blaming(arguments.key):
        public = _public_key_in(data, device).to_bytes(arguments.format)
    with whole_files([output(arguments.output)]) as (file,):
        if arguments.format != "pem":
            refuse_terminal(file)
        file.write(public)


def _public_key_in(data: bytes, device: Device) -> kem.PublicKey | sves.PublicKey:
    if scheme_of_private(data) == "kem":
        return kem.PrivateKey.from_bytes(data, device=device).public_key()
    if not identify(raw_key(data, "sves", "private"), "private").holds_h:
        raise InvalidInput(
            "a libntru private key does not hold its public key, which cannot be recovered from "
            "it: find a copy, or make a new pair"
        )
    return sves.PrivateKey.from_bytes(data, device=device).public_key()


class KeyPairFiles:
    """Where a private key and its public key go. Refuses at once if they cannot."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        name = arguments.name.removesuffix(PRIVATE_SUFFIX)
        if not os.path.basename(name):
            raise InvalidInput("NAME must end in a file name, as in keys/alice")
        self._public = Output(name + PUBLIC_SUFFIX, arguments.force, replace_key=True)
        self._private = Output(
            name + PRIVATE_SUFFIX, arguments.force, key_material=True, replace_key=True
        )
        for each in (self._private, self._public):
            path = user_path(each.path)
            if os.path.lexists(path) and not arguments.force:
                raise InvalidInput(
                    f"{each.name} exists; choose another name, or replace it with --force"
                )
            if os.path.exists(path) and not os.path.isfile(path):
                raise InvalidInput(f"{each.name} is not a regular file")
        check_outputs([self._public, self._private])

    def __str__(self) -> str:
        return f"{self._private.name} and {self._public.name}"

    def write(self, private: bytes, public: bytes) -> None:
        # The private key is replaced last, so that a power cut between the two cannot lose it.
        with whole_files([self._public, self._private]) as (public_file, private_file):
            public_file.write(public)
            private_file.write(private)
