"""Helpers that test modules share."""

import os
from pathlib import Path

import numpy as np
import pytest

import ntru_accel as na
from ntru_accel._operations.operation import Host, follow
from ntru_accel._operations.packed import Packed
from ntru_accel._operations.sves.operations import Decryption, Encryption
from ntru_accel._runtime import Call, Scheduler, backend_of
from ntru_accel._targets.reference import ModelBackend

ROOT = Path(__file__).resolve().parents[1]

# N, and the non-zero coefficients of each factor.
SHAPES = {
    "EES443EP1": (443, (18, 16, 10)),
    "EES743EP1": (743, (22, 22, 30)),
    "EES1171EP1": (1171, (212,)),
    "1171 (5,5,5)": (1171, (10, 10, 10)),
}

REQUIRED_GPU = [pytest.param("cuda", marks=pytest.mark.gpu)] * bool(
    os.environ.get("NTRU_ACCEL_REQUIRE_GPU")
)
"""One more target for a fixture, under `make gpu`."""


def unavailable(reason):
    """Skip for want of something installable. In CI and `make gpu` this fails instead."""
    if os.environ.get("CI") or os.environ.get("NTRU_ACCEL_REQUIRE_GPU"):
        pytest.fail(reason)
    pytest.skip(reason)


def require(*tools):
    for tool in tools:
        try:
            tool.command()
        except na.MissingTool as error:
            unavailable(str(error))


def random_sparse(rng, n, plus, minus, batch=None):
    """Distinct indices in each row."""
    shape = (n,) if batch is None else (batch, n)
    order = np.argsort(rng.random(shape), axis=-1)
    return na.Sparse(order[..., :plus], order[..., plus : plus + minus])


def random_multiplier(rng, n, weights, batch=None):
    """A Sparse for one weight, a ProductForm for three."""
    factors = [
        random_sparse(rng, n, weight - weight // 2, weight // 2, batch) for weight in weights
    ]
    return factors[0] if len(factors) == 1 else na.ProductForm(*factors)


def random_dense(rng, n, batch=None, q=2048):
    return rng.integers(0, q, (n,) if batch is None else (batch, n))


def steady_clocks(device, rng, n, weights, *, key_per_operation, q=2048):
    """Clocks for each further operation of a batch, with the results checked against the model."""
    small, large = 6, 18  # Whole turns of the operand and intermediate slots.
    cycles = {}
    for batch in (small, large):
        h = random_dense(rng, n, batch if key_per_operation else None, q)
        r = random_multiplier(rng, n, weights, batch)
        m = random_dense(rng, n, batch, q)
        expected = na.open("numpy").convolve(h, r, q, m)
        np.testing.assert_array_equal(device.convolve(h, r, q, m), expected)
        cycles[batch] = device.last_run.cycles
    return (cycles[large] - cycles[small]) / (large - small)


def multiply(device, product):
    """Run a `Product`, which has settings that `convolve` lacks."""
    with Call(device) as scheduler:
        return scheduler.multiply(product)


class ProductsOnly(ModelBackend):
    """Like a GPU or an overlay, it gets the products, and native code does the rest."""

    runs_on_host = allows_variable_time = False
    host = Host.NATIVE


def products_only():
    return na.Device(ProductsOnly())


def one_attempt(suite, h, messages, bs):
    """The model's ciphertexts, and its verdicts of the dm0 test, for a list and a matrix."""
    packed = Packed.of(messages, suite.max_message_size)
    encryption = Encryption(count=len(bs), suite=suite, h=h, messages=packed, bs=bs)
    return Scheduler(ModelBackend()).run(encryption)


def decrypt_unchecked(suite, h, f, ciphertexts, device):
    """The candidate messages, and the checks that each failed."""
    packed, backend = Packed.of(ciphertexts, suite.ciphertext_size), backend_of(device)
    decryption = Decryption(count=len(packed), suite=suite, h=h, f=f, ciphertexts=packed)
    return follow(decryption.unchecked(backend.host), Scheduler(backend).run)


KEY_DIALECTS = ("libntru", "reference")
"""Those that a key's bytes can show, and that overlays run whole."""
