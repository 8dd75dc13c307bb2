"""`ntru-accel keygen`."""

from __future__ import annotations

import argparse
import os
from collections.abc import Sequence

from .. import sves
from .._errors import InvalidInput
from .._files import Output, whole_files
from .options import Commands, add_command

PRIVATE_SUFFIX = ".key"
PUBLIC_SUFFIX = ".pub"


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


def _run(arguments: argparse.Namespace) -> None:
    paths = free_pair_paths(arguments)
    key = sves.PrivateKey.generate(arguments.set, dialect=arguments.dialect)
    write_pair(paths, key.to_bytes(), key.public_key().to_bytes(), replace=arguments.force)
    print(
        f"Wrote {' and '.join(paths)}: {key.parameter_set}, {key.dialect} dialect, "
        f"messages of up to {key.max_message_size} bytes."
    )


def free_pair_paths(arguments: argparse.Namespace) -> tuple[str, str]:
    """Where the private key and the public key may be written."""
    name = arguments.name.removesuffix(PRIVATE_SUFFIX)
    if not os.path.basename(name):
        raise InvalidInput("NAME must end in a file name, as in keys/alice")
    paths = name + PRIVATE_SUFFIX, name + PUBLIC_SUFFIX
    for path in paths:
        if os.path.lexists(path) and not arguments.force:
            raise InvalidInput(f"{path} exists; choose another name, or replace it with --force")
        if os.path.exists(path) and not os.path.isfile(path):
            raise InvalidInput(f"{path} is not a regular file")
    return paths


def write_pair(paths: tuple[str, str], private: bytes, public: bytes, *, replace: bool) -> None:
    private_path, public_path = paths
    outputs = [
        Output(public_path, replace, replace_key=True),
        Output(private_path, replace, key_material=True, replace_key=True),
    ]
    with whole_files(outputs) as (public_file, private_file):
        public_file.write(public)
        private_file.write(private)
