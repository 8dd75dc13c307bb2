"""Helpers that test modules share."""

import os
from pathlib import Path

import numpy as np
import pytest

import ntru_accel as na

ROOT = Path(__file__).resolve().parents[1]


def unavailable(reason):
    """Skip for want of something installable. CI must have it, so there this fails."""
    if os.environ.get("CI"):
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
