"""`ntru-accel selftest`: a device against the model, and figures that its owner can pass on."""

from __future__ import annotations

import argparse
import statistics
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .. import sves
from .._devices import BOARD_TARGETS
from .._devices.base import Device
from .._devices.model import ModelDevice
from .._errors import DeviceError, InvalidInput, Unsupported
from .._ring.operands import ProductForm, Sparse
from .._ring.product import Centre, Product
from .._wire import protocol
from ..sves._parameters import SETS, Q
from .info import installation
from .options import Commands, add_command, add_device_options, open_device

_USUAL_SETS = ("EES443EP1", "EES743EP1", "EES1171EP1")
_MAX_BATCH = 1 << 16
_MAX_OVERLAY_N = 1 << protocol.FIELDS["position"].width
_CHECKED_BATCH = 19  # Odd, and more than the units of any overlay.
_REPEATS = 5

_ROW = "  {:<12}{:<10}{:<10}{:>14}{:>12}{:>16}"


class _Shape(NamedTuple):
    sves_set: str | None
    n: int
    q: int
    d: tuple[int, ...]  # The +1s, and as many -1s, in each factor.


def register(commands: Commands) -> None:
    parser = add_command(commands, "selftest", "check a board against the model, and time it")
    add_device_options(parser)
    parser.add_argument(
        "--batch", type=int, default=2048, help="products in a timed batch (default: 2048)"
    )
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> None:
    if arguments.target is None:
        raise InvalidInput("name what to test: --target pynq or --target xrt")
    if not 1 <= arguments.batch <= _MAX_BATCH:
        raise InvalidInput(f"--batch must be from 1 to {_MAX_BATCH}, not {arguments.batch}")
    print(installation())
    with open_device(arguments) as device:
        board = BOARD_TARGETS.get(device.target)
        print(f"Target {device.target}{'' if board is None else f': {board.describe()}'}")
        if device.overlay is not None:
            print(repr(device.overlay))

        print()
        print(_ROW.format("set", "products", "SVES", "one product", "products/s", "floor, clocks"))
        for shape in _shapes_for(device):
            _test_shape(device, shape, arguments.batch)

        assert device.last_run is not None
        print(
            f"\nPassed. Origin: {device.last_run.origin}. Times are the host's wall time, with "
            f"encoding and\ntransfers: medians of {_REPEATS}, for batches of 1 and of "
            f"{arguments.batch} under one key."
        )


def _shapes_for(device: Device) -> list[_Shape]:
    """The usual SVES sets, or else any other, or else the largest ring that the overlay has."""
    shapes = [_Shape(each.name, each.n, Q, each.d) for each in SETS]
    able = [each for each in shapes if device.supports(each.n, Q, _multiplier(each, 1))]
    if able or device.overlay is None:
        return [s for name in _USUAL_SETS for s in able if s.sves_set == name] or able[:1]
    q = 1 << device.overlay.coefficient_bits
    n = next(n for n in range(_MAX_OVERLAY_N, 0, -1) if device.supports(n, q))
    return [_Shape(None, n, q, (max(1, n // 8),))]


def _test_shape(device: Device, shape: _Shape, batch: int) -> None:
    for product in _varied_products(shape):
        _seconds_for(device, product, repeats=1)
    sves_outcome = "-" if shape.sves_set is None else _check_sves(device, shape.sves_set)
    latency = _seconds_for(device, _encryption(shape, 1), _REPEATS)
    rate = batch / _seconds_for(device, _encryption(shape, batch), _REPEATS)
    weights = [2 * d for d in shape.d]
    floor = "-" if device.overlay is None else f"{device.overlay.floor(shape.n, weights):,}"
    figures = f"{latency * 1e6:,.0f} us", f"{rate:,.0f}", floor
    print(
        _ROW.format(shape.sves_set or f"N = {shape.n}", "correct", sves_outcome, *figures),
        flush=True,
    )


def _seconds_for(device: Device, product: Product, repeats: int) -> float:
    """The median time, with every result checked."""
    expected = ModelDevice()._run(product)
    times = []
    for _ in range(repeats):
        wrong = np.argwhere(device._run(product) != expected)
        if len(wrong):
            raise DeviceError(
                f"selftest failed: at N = {product.n}, {len(wrong)} coefficients differ from the "
                f"model's, first number {wrong[0, 1]} of product {wrong[0, 0]} of {product.count}. "
                "See that the build met its timing"
            )
        assert device.last_run is not None
        times.append(device.last_run.seconds)
    return statistics.median(times)


def _check_sves(device: Device, name: str) -> str:
    key, model = sves.PrivateKey.generate(name), ModelDevice()
    messages = [bytes(range(length)) for length in range(_CHECKED_BATCH)]
    for sender, receiver in ((device, model), (model, device)):
        try:
            ciphertexts = key.public_key().encrypt_batch(messages, device=sender)
        except Unsupported:
            return "refused"  # By an overlay whose clocks depend on the secret.
        if key.decrypt_batch(ciphertexts, device=receiver, errors="none") != messages:
            raise DeviceError(f"selftest failed: {name} disagrees with the model")
    return "correct"


def _varied_products(shape: _Shape) -> Iterator[Product]:
    keys, addends = np.random.default_rng(0).integers(0, shape.q, (2, _CHECKED_BATCH, shape.n))
    r = _multiplier(shape, _CHECKED_BATCH)
    yield Product.checked(keys, r, shape.q)
    yield Product.checked(keys, r, shape.q, addends, triple=True, centre=Centre.HALF_POSITIVE)
    highest = np.full(shape.n, shape.q - 1)  # The longest carries.
    yield Product.checked(highest, r, shape.q, highest)


def _encryption(shape: _Shape, batch: int) -> Product:
    dense = np.random.default_rng(batch).integers(0, shape.q, (1 + batch, shape.n), np.uint16)
    return Product.checked(dense[0], _multiplier(shape, batch), shape.q, dense[1:])


def _multiplier(shape: _Shape, batch: int) -> Sparse | ProductForm:
    rng = np.random.default_rng(shape.n)
    factors = []
    for d in shape.d:
        indices = np.array([rng.choice(shape.n, 2 * d, replace=False) for _ in range(batch)])
        factors.append(Sparse(indices[:, :d], indices[:, d:]))
    return ProductForm(*factors) if len(factors) == 3 else factors[0]
