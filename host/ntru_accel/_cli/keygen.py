"""`ntru-accel keygen`."""

from __future__ import annotations

import argparse
import os
from collections.abc import Sequence

from .. import sves
from .._files import Output, check_outputs, user_path, whole_files
from .._files.keys import PRIVATE_SUFFIX, PUBLIC_SUFFIX
from .._support.errors import InvalidInput
from .options import Commands, add_command, add_device_options, open_device


def register(commands: Commands) -> None:
    parser = add_command(commands, "keygen", "make an NTRUEncrypt key pair")
    add_pair_options(parser, sves.PARAMETER_SETS, "EES743EP1")
    parser.add_argument(
        "--dialect",
        default="libntru",
        help=f"whose bytes to use: {' or '.join(sves.DIALECTS)} (default: %(default)s)",
    )
    parser.set_defaults(run=_run)


def add_pair_options(parser: argparse.ArgumentParser, sets: Sequence[str], default: str) -> None:
    parser.add_argument(
        "name", metavar="NAME", help=f"writes NAME{PRIVATE_SUFFIX} and NAME{PUBLIC_SUFFIX}"
    )
    parser.add_argument(
        "--set", default=default, help=f"one of {', '.join(sets)} (default: %(default)s)"
    )
    parser.add_argument("--force", action="store_true", help="replace existing key files")
    add_device_options(parser)


def _run(arguments: argparse.Namespace) -> None:
    pair = KeyPairFiles(arguments)
    with open_device(arguments) as device:
        key = sves.PrivateKey.generate(arguments.set, dialect=arguments.dialect, device=device)
    pair.write(key.to_bytes(), key.public_key().to_bytes())
    print(
        f"Wrote {pair}: {key.parameter_set}, {key.dialect} dialect, "
        f"messages of up to {key.max_message_size} bytes."
    )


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
