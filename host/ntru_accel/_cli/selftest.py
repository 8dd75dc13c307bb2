"""`ntru-accel selftest`: a device against the model, and figures that its owner can pass on."""

from __future__ import annotations

import argparse
import json
import textwrap
from collections.abc import Callable, Iterator
from typing import NamedTuple

from .._operations.product import Product
from .._runtime import backend_of
from .._runtime.device import Device
from .._selftest import clock_limit, products, schemes
from .._selftest.products import Check
from .._support.errors import DeviceError, InvalidInput, Unsupported
from .._support.integers import checked_integer
from .._targets.by_name import BOARD_TARGETS
from .._workloads import Workload, sample
from .info import installation
from .options import Commands, add_command, add_device_options, open_device

_JSON_VERSION = 1
_USUAL_SETS = ("EES443EP1", "EES743EP1", "EES1171EP1")
_MAX_BATCH = 1 << 16
_USUAL_BATCH, _SLOW_BATCH, _SIMULATED_KEM_BATCH = 2048, 8, 16

_ROW = "  {:<12}{:<10}{:<10}{:>14}{:>12}{:>10}{:>16}"
_WHOLE_ROW = "  {:<17}{:<13}{:<9}{:>15}{:>14}{:>10}"
_WHOLE_PIECE = 256  # The model, which gives the right results, takes milliseconds for each.


class _Timing(NamedTuple):
    """These fields, and those of `Check`, are keys of the JSON."""

    parameter_set: str | None
    n: int
    q: int
    seconds_for_one: float
    products_per_second: float
    floor_clocks: int | None
    clocks_per_product: float | None


class _WholeTiming(NamedTuple):
    """Of one of the KEM's operations, on an overlay that runs it whole."""

    parameter_set: str
    operation: str
    seconds_for_one: float
    operations_per_second: float
    clocks_per_operation: float | None


def register(commands: Commands) -> None:
    parser = add_command(commands, "selftest", "check a board against the model, and time it")
    add_device_options(parser)
    parser.add_argument(
        "--batch",
        type=int,
        default=_USUAL_BATCH,
        help=f"operations in a timed batch (default: %(default)s; at most {_SLOW_BATCH} on bits, "
        f"and {_SIMULATED_KEM_BATCH} for a KEM overlay on another simulator)",
    )
    parser.add_argument(
        "--step-clock",
        action="store_true",
        help="then raise a Zynq's clock until results go wrong, and set it back",
    )
    parser.add_argument("--json", action="store_true", help="print JSON instead of tables")
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> None:
    if arguments.target is None:
        raise InvalidInput("name what to test: --target pynq or --target xrt")
    checked_integer(arguments.batch, "--batch", 1, _MAX_BATCH)

    def say(line: str) -> None:
        if not arguments.json:
            print(line, flush=True)

    say(installation())
    with _opened(arguments) as device:
        backend = backend_of(device)
        if backend.leaky_overlay:  # No key here is a secret.
            backend.allows_variable_time = True
        board, overlay = BOARD_TARGETS.get(device.target), device.overlay
        hardware = None if board is None else board.describe()
        say(f"Target {device.target}{'' if hardware is None else f': {hardware}'}")
        if overlay is not None:
            say(repr(overlay))
        if (clock_mhz := backend.clock_mhz) is not None:
            say(f"Clock: {clock_mhz:.1f} MHz")
        if arguments.step_clock:
            clock_limit.board_of(device)
        batch = min(arguments.batch, _SLOW_BATCH) if products.is_slow(device) else arguments.batch
        if backend.is_simulator and not products.takes_products(device):
            batch = min(batch, _SIMULATED_KEM_BATCH)

        timings: list[_Timing] = []
        whole_timings: list[_WholeTiming] = []
        checks: list[Check] = []
        steps: list[clock_limit.Step] = []
        failure = None
        try:
            if products.takes_products(device):
                timings.extend(_time_usual_sets(device, batch, say))
            whole_timings.extend(_time_whole_operations(device, batch, say))
            checks.extend(_check_everything(device, say))
            if arguments.step_clock:
                steps.extend(_step_clock(device, say))
        except DeviceError as error:
            advice = "" if board is None else ". See that the build met its timing"
            failure = f"{error}{advice}"
        except Unsupported as error:
            failure = f"it refused something that it should take: {error}"

    if arguments.json:
        _print_json(
            failure,
            origin=backend.origin,
            target=device.target,
            hardware=hardware,
            overlay=None if overlay is None else overlay.name,
            clock_mhz=clock_mhz,
            batch=batch,
            timings=[timing._asdict() for timing in timings],
            whole_timings=[timing._asdict() for timing in whole_timings],
            checks=[check._asdict() for check in checks],
            clock_steps=[step._asdict() for step in steps],
        )
    if failure is not None:
        raise DeviceError(f"selftest failed: {failure}")
    piece = _WHOLE_PIECE if whole_timings else products.PIECE
    pieces = f", sent {piece} at a time" if batch > piece else ""
    if products.is_slow(device):
        say(f"\nPassed. Origin: {backend.origin}. Times are a simulator's, and not an FPGA's.")
        return
    say(
        f"\nPassed. Origin: {backend.origin}. Times are the host's wall time, with encoding and\n"
        f"transfers: medians of {products.repeats(device)}, for batches of 1 and of {batch} "
        f"under one key{pieces}."
    )


def _opened(arguments: argparse.Namespace) -> Device:
    """A design that does not answer after its load is a result too."""
    try:
        return open_device(arguments)
    except DeviceError as error:
        if arguments.json:
            _print_json(str(error), target=arguments.target)
        raise


def _print_json(failure: str | None, **facts: object) -> None:
    document: dict[str, object] = {
        "version": _JSON_VERSION,
        "passed": failure is None,
        "failure": failure,
        "origin": None,
        "installation": installation(),
        **dict.fromkeys(("target", "hardware", "overlay", "clock_mhz", "batch")),
        **dict.fromkeys(("timings", "whole_timings", "checks", "clock_steps"), ()),
    }
    print(json.dumps(document | facts, indent=2), flush=True)


def _usual_workloads(device: Device) -> dict[str | None, Workload]:
    """The usual SVES sets, or else any other, or else the largest ring that the overlay has."""
    sets = schemes.sves_workloads(device)
    names = [name for name in _USUAL_SETS if name in sets] or list(sets)[:1]
    if not names:
        return {None: products.largest_workload(device)}
    return {name: sets[name] for name in (names[:1] if products.is_slow(device) else names)}


def _time_usual_sets(device: Device, batch: int, say: Callable[[str], None]) -> Iterator[_Timing]:
    headings = "one product", "products/s", "clocks", "floor, clocks"
    say("\n" + _ROW.format("set", "products", "SVES", *headings))
    for name, shape in _usual_workloads(device).items():
        products.check_workload(device, shape)
        if name is not None:
            schemes.check_sves(device, name, "libntru", products.long_batch(device))
        piece = sample(Product, shape, min(batch, products.PIECE))
        latency = products.pace_of(device, piece, 1).seconds
        pace = products.pace_of(device, piece, batch)
        rate, clocks = batch / pace.seconds, None if pace.clocks is None else pace.clocks / batch
        floor = None if device.overlay is None else device.overlay.floor(shape.n, shape.weights)
        counts = ("-" if count is None else f"{count:,.0f}" for count in (rate, clocks, floor))
        verdicts = "correct", "correct" if name else "-"
        say(_ROW.format(name or f"N = {shape.n}", *verdicts, f"{latency * 1e6:,.0f} us", *counts))
        yield _Timing(name, shape.n, shape.q, latency, rate, floor, clocks)


def _time_whole_operations(
    device: Device, batch: int, say: Callable[[str], None]
) -> Iterator[_WholeTiming]:
    for name, pieces in schemes.whole_kem_samples(device, min(batch, _WHOLE_PIECE)).items():
        headings = "set", "operation", "results", "one operation", "operations/s", "clocks"
        say("\n" + _WHOLE_ROW.format(*headings))
        for piece in pieces:
            kind, latency = piece.operation.kind, products.pace_of(device, piece, 1).seconds
            pace = products.pace_of(device, piece, batch)
            rate, clocks = batch / pace.seconds, pace.clocks and pace.clocks / batch
            counts = ("-" if count is None else f"{count:,.0f}" for count in (rate, clocks))
            say(_WHOLE_ROW.format(name, kind, "correct", f"{latency * 1e6:,.0f} us", *counts))
            yield _WholeTiming(name, kind, latency, rate, clocks)


def _step_clock(device: Device, say: Callable[[str], None]) -> Iterator[clock_limit.Step]:
    say("\nAt faster clocks, on this board and at this temperature:")
    wholes = schemes.whole_kem_samples(device, clock_limit.BATCH).values()
    shapes = _usual_workloads(device).values() if products.takes_products(device) else ()
    samples = [sample(Product, shape, clock_limit.BATCH) for shape in shapes]
    for step in clock_limit.step_clock(device, samples + [s for each in wholes for s in each]):
        say(f"  {step.clock_mhz:5.1f} MHz  {step.failure or 'right'}")
        yield step
    say(f"The clock is back at {backend_of(device).clock_mhz:.1f} MHz.")


def _check_everything(device: Device, say: Callable[[str], None]) -> Iterator[Check]:
    say("\nThese equal the model too:")
    for part in (products.check_limits, schemes.check_every_sves_set, schemes.check_every_kem_set):
        done: dict[str, list[str]] = {}
        for check in part(device):
            done.setdefault(check.operation, []).append(check.parameters)
            yield check
        for operation, parameters in done.items():
            lead = f"  {operation:<41}"
            listed, hanging = ", ".join(parameters), " " * len(lead)
            say(textwrap.fill(listed, 100, initial_indent=lead, subsequent_indent=hanging))
