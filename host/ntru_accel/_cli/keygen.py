"""`ntru-accel keygen`."""

from __future__ import annotations

import argparse
import os

from .. import sves
from .._errors import InvalidInput
from .._files import whole_file
from .options import Commands, add_command

PRIVATE_SUFFIX = ".key"
PUBLIC_SUFFIX = ".pub"


def register(commands: Commands) -> None:
    parser = add_command(commands, "keygen", "make an NTRUEncrypt key pair")
    parser.add_argument(
        "name", metavar="NAME", help=f"writes NAME{PRIVATE_SUFFIX} and NAME{PUBLIC_SUFFIX}"
    )
    parser.add_argument(
        "--set",
        default="EES743EP1",
        help=f"one of {', '.join(sves.PARAMETER_SETS)} (default: %(default)s)",
    )
    parser.add_argument(
        "--dialect",
        default="libntru",
        help=f"whose bytes to use: {' or '.join(sves.DIALECTS)} (default: %(default)s)",
    )
    parser.add_argument("--force", action="store_true", help="replace existing key files")
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> None:
    name = arguments.name.removesuffix(PRIVATE_SUFFIX)
    if not os.path.basename(name):
        raise InvalidInput("NAME must end in a file name, as in keys/alice")
    private_path, public_path = name + PRIVATE_SUFFIX, name + PUBLIC_SUFFIX
    for path in (private_path, public_path):
        if os.path.lexists(path) and not arguments.force:
            raise InvalidInput(f"{path} exists; choose another name, or replace it with --force")
        if os.path.exists(path) and not os.path.isfile(path):
            raise InvalidInput(f"{path} is not a regular file")

    key = sves.PrivateKey.generate(arguments.set, dialect=arguments.dialect)
    with (
        whole_file(public_path, replace=arguments.force) as public_file,
        whole_file(private_path, replace=arguments.force, mode=0o600) as private_file,
    ):
        # Both are written out before either takes its name, so a full disk cannot split the pair.
        public_file.write(key.public_key().to_bytes())
        public_file.flush()
        private_file.write(key.to_bytes())
    print(
        f"Wrote {private_path} and {public_path}: {key.parameter_set}, {key.dialect} dialect, "
        f"messages of up to {key.max_message_size} bytes."
    )
