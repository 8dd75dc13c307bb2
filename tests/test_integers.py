"""The check of whole-number arguments."""

import numpy as np
import pytest

import ntru_accel as na
from ntru_accel._support.integers import checked_integer


@pytest.mark.parametrize("value", [1, np.uint8(9), np.int64(5)])
def test_any_integer_within_the_limits_becomes_pythons_own(value):
    checked = checked_integer(value, "count", 1, 9)
    assert (type(checked), checked) == (int, value)


@pytest.mark.parametrize("value", [True, np.True_, 1.0, "1", None])
def test_other_types_are_named(value):
    with pytest.raises(na.InvalidInput, match=f"must be an integer, not {type(value).__name__}"):
        checked_integer(value, "count", 1, 9)


@pytest.mark.parametrize("value", [0, 10, np.int8(-1), pytest.param(10**5000, id="huge")])
def test_the_limits_are_named(value):
    with pytest.raises(na.InvalidInput, match="count must be from 1 to 9"):
        checked_integer(value, "count", 1, 9)
