"""`ntru-accel demo`: libntru's ciphertexts, then a round trip, with clocks beside the floor."""

from __future__ import annotations

import argparse
import json
import os
import sys
from importlib import resources
from typing import Any

from .. import sves
from .._operations.sves.parameters import ParameterSet, set_named
from .._runtime.device import Device
from .._support.errors import DeviceError
from .options import Commands, add_command, add_device_options, open_device

_BATCH = 128
_MESSAGE_BYTES = 32
_SHOWN_BYTES = 12

_CASE_ROW = "  {:<12}{:>10}{:>11}   {:<29}{}"
_COST_ROW = "  {:<12}{:<13}{:<11}{:>10}{:>9}{:>8}   {}"


def register(commands: Commands) -> None:
    parser = add_command(commands, "demo", "decrypt libntru's ciphertexts, then time a round trip")
    add_device_options(parser, target="emu")
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> None:
    cases = resources.files(__package__).joinpath("demo_cases.json")
    recorded_sets = json.loads(cases.read_bytes())["sets"]

    _heading(f"NTRUEncrypt on target {arguments.target}")
    with open_device(arguments) as device:
        if device.overlay is not None:
            print(f"  Overlay {device.overlay.name} does every ring product; the host hashes.")

        _heading("\nCiphertexts that libntru made")
        print(_CASE_ROW.format("set", "ciphertext", "message", "decrypts to", "").rstrip())
        for recorded in recorded_sets:
            _decrypt_recorded(device, recorded)

        _heading(f"\nA new key and {_BATCH} messages of {_MESSAGE_BYTES} bytes, there and back")
        print(
            _COST_ROW.format("set", "weights", "operation", "clocks/op", "floor", "ratio", "origin")
        )
        for recorded in recorded_sets:
            _round_trip(device, set_named(recorded["name"]))

        print("\nEvery message came back intact.")
        if device.overlay is None:
            print(f"Target {device.target} counts no clocks; target emu does.")
        else:
            print(
                "The floor is what the same products would take with every lane always busy.\n"
                "A decryption has two products. Clocks include loading and unloading."
            )


def _decrypt_recorded(device: Device, recorded: dict[str, Any]) -> None:
    key = sves.PrivateKey.from_bytes(
        bytes.fromhex(recorded["private_key"]), bytes.fromhex(recorded["public_key"])
    )
    for case in recorded["cases"]:
        ciphertext = bytes.fromhex(case["ciphertext"])
        message = key.decrypt(ciphertext, device=device)
        if message.hex() != case["message"]:
            raise DeviceError(f"an {key.parameter_set} ciphertext decrypted to the wrong message")
        sizes = f"{len(ciphertext)} B", f"{len(message)} B"
        shown = message[:_SHOWN_BYTES].hex() + ("..." if len(message) > _SHOWN_BYTES else "")
        print(_CASE_ROW.format(key.parameter_set, *sizes, shown, _styled("correct", "32")))


def _round_trip(device: Device, parameters: ParameterSet) -> None:
    key = sves.PrivateKey.generate(parameters.name)
    messages = [os.urandom(_MESSAGE_BYTES) for _ in range(_BATCH)]
    ciphertexts = key.public_key().encrypt_batch(messages, device=device)
    _print_cost(device, parameters, "encrypt")
    if key.decrypt_batch(ciphertexts, device=device) != messages:
        raise DeviceError(f"an {parameters.name} round trip changed a message")
    _print_cost(device, parameters, "decrypt")


def _print_cost(device: Device, parameters: ParameterSet, operation: str) -> None:
    run = device.last_run
    assert run is not None
    weights = tuple(2 * d for d in parameters.d)
    figures = ["-", "-", "-"]
    if run.cycles is not None and device.overlay is not None:
        floor = device.overlay.floor(parameters.n, weights) * run.products
        figures = [
            f"{run.cycles / _BATCH:,.0f}",
            f"{floor / _BATCH:,.0f}",
            f"{run.cycles / floor:.2f}",
        ]
    labels = parameters.name, ", ".join(map(str, weights)), operation
    print(_COST_ROW.format(*labels, *figures, run.origin), flush=True)


def _heading(text: str) -> None:
    print(_styled(text, "1"), flush=True)


def _styled(text: str, ansi_code: str) -> str:
    plain = not sys.stdout.isatty() or os.environ.get("NO_COLOR") or os.getenv("TERM") == "dumb"
    return text if plain else f"\x1b[{ansi_code}m{text}\x1b[0m"
