"""`ntru-accel demo`: libntru's ciphertexts, then round trips, with clocks beside the floor."""

from __future__ import annotations

import argparse
import json
import os
import sys
from importlib import resources
from typing import Any

from .. import kem, sves
from .._hardware import engine_of
from .._runtime.device import Device
from .._selftest.schemes import whole_kem_samples
from .._support.errors import DeviceError
from .._workloads import Workload, kind_named, rate
from .options import Commands, add_command, add_device_options, open_device

_BATCH = 128
_MESSAGE_BYTES = 32
_SHOWN_BYTES = 12

_CASE_ROW = "  {:<12}{:>10}{:>11}   {:<29}{}"
_COST_ROW = "  {:<16}{:<13}{:<12}{:>10}{:>9}{:>8}   {:<8}{}"
_COST_HEADINGS = "set", "weights", "operation", "clocks/op", "floor", "ratio", "origin", "runs"
_PATHS = {
    "whole": "Where it runs whole, the overlay also hashes, samples and packs.",
    "products": "Where it runs products, the overlay multiplies and the host hashes.",
}


def register(commands: Commands) -> None:
    parser = add_command(commands, "demo", "decrypt libntru's ciphertexts, then time a round trip")
    add_device_options(parser, target="emu")
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> None:
    with open_device(arguments) as device:
        kem_sets = list(whole_kem_samples(device, 1))
        _heading(f"{'The NTRU KEM' if kem_sets else 'NTRUEncrypt'} on target {arguments.target}")
        if device.overlay is not None:
            print(f"  Overlay {device.overlay.name} is loaded.")
        paths = _kem_round_trips(device, kem_sets) if kem_sets else _sves_round_trips(device)

        if device.overlay is None:
            print(f"Target {device.target} counts no clocks; target emu does.")
            return
        print(*(text for path, text in _PATHS.items() if path in paths), sep="\n")
        print(
            "The floor is what the same products would take with every lane always busy.\n"
            "Clocks include loading and unloading."
        )


def _sves_round_trips(device: Device) -> set[str]:
    """Returns the paths that they took."""
    cases = resources.files(__package__).joinpath("demo_cases.json")
    recorded_sets = json.loads(cases.read_bytes())["sets"]
    _heading("\nCiphertexts that libntru made")
    print(_CASE_ROW.format("set", "ciphertext", "message", "decrypts to", "").rstrip())
    for recorded in recorded_sets:
        _decrypt_recorded(device, recorded)

    _heading(f"\nA new key and {_BATCH} messages of {_MESSAGE_BYTES} bytes, there and back")
    print(_COST_ROW.format(*_COST_HEADINGS))
    paths = set()
    for name in (recorded["name"] for recorded in recorded_sets):
        key = sves.PrivateKey.generate(name)
        messages = [os.urandom(_MESSAGE_BYTES) for _ in range(_BATCH)]
        ciphertexts = key.public_key().encrypt_batch(messages, device=device)
        paths.add(_print_cost(device, name, "encrypt"))
        if key.decrypt_batch(ciphertexts, device=device) != messages:
            raise DeviceError(f"an {name} round trip changed a message")
        paths.add(_print_cost(device, name, "decrypt"))
    print("\nEvery message came back intact.")
    return paths


def _kem_round_trips(device: Device, names: list[str]) -> set[str]:
    _heading(f"\nA new key and {_BATCH} shared secrets, there and back")
    print(_COST_ROW.format(*_COST_HEADINGS))
    paths = set()
    for name in names:
        key = kem.PrivateKey.generate(name)
        ciphertexts, secrets = key.public_key().encapsulate_batch(_BATCH, device=device)
        paths.add(_print_cost(device, name, "encapsulate"))
        if key.decapsulate_batch(ciphertexts, device=device) != secrets:
            raise DeviceError(f"an {name} round trip changed a secret")
        paths.add(_print_cost(device, name, "decapsulate"))
        if key.decapsulate_batch(ciphertexts) != secrets:
            raise DeviceError(f"the host finds other secrets in these {name} ciphertexts")
    print("\nEvery secret came back intact, and the host finds the same ones.")
    return paths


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


def _print_cost(device: Device, name: str, operation: str) -> str:
    """Returns the path that it took."""
    run, workload = device.last_run, Workload.named(name)
    assert run is not None
    figures = ["-", "-", "-"]
    if run.cycles is not None and (overlay := device.overlay) is not None:
        floor: float = rate(engine_of(overlay), kind_named(workload, operation), workload).floor
        floor, clocks = floor / overlay.compute_units, run.cycles / _BATCH
        figures = [f"{clocks:,.0f}", f"{floor:,.0f}", f"{clocks / floor:.2f}"]
    weights = "-" if name in kem.PARAMETER_SETS else ", ".join(map(str, workload.weights))
    labels = name, weights, operation
    path = "-" if device.overlay is None else run.path
    print(_COST_ROW.format(*labels, *figures, run.origin, path), flush=True)
    return path


def _heading(text: str) -> None:
    print(_styled(text, "1"), flush=True)


def _styled(text: str, ansi_code: str) -> str:
    plain = not sys.stdout.isatty() or os.environ.get("NO_COLOR") or os.getenv("TERM") == "dumb"
    return text if plain else f"\x1b[{ansi_code}m{text}\x1b[0m"
