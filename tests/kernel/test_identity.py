"""Every setting that shapes a kernel can be checked when the kernel is loaded."""

from dataclasses import dataclass

import numpy as np
import pytest

import ntru_accel as na
from ntru_accel._hardware import protocol
from ntru_accel._hardware.engine import setting
from ntru_accel._hardware.engines.sparse import SparseEngine
from ntru_accel._hardware.identity import check_identity


@pytest.mark.parametrize("slot", [None, "missing", "lanes", "engine", "shift"])
def test_a_setting_without_a_slot_of_its_own_is_refused(slot):
    with pytest.raises(TypeError, match="setting banks of Banked needs an identity slot"):

        class Banked(SparseEngine):
            banks: int = setting((1, 2), 1, slot=slot)


def test_an_inherited_setting_is_refused_too():
    @dataclass(frozen=True, kw_only=True)
    class Banks:
        banks: int = setting((1, 2))

    with pytest.raises(TypeError, match="setting banks of Banked"):

        class Banked(Banks, SparseEngine):
            pass


@pytest.mark.parametrize(
    ("slot", "value", "difference"),
    [
        (3, 4, "engine is mac instead of rotor"),
        (3, 99, "engine is 99 instead of rotor"),
        (4, 252, "max_n is 252 instead of 251"),
        (10, 1, "padded is 1 instead of False"),
        (11, 2, "mod3 is folding instead of table"),
    ],
)
def test_each_difference_is_named(slot, value, difference):
    overlay, results = na.Overlay.load("rotor-251-s4"), np.zeros((5, 8), np.uint16)
    answer = [protocol.MAGIC, protocol.VERSION, 128, 2, 251, 9, 0, 0, 0, 4, 0, 1]
    results[:3, :4] = np.reshape(answer, (3, 4))
    check_identity(overlay, results)
    results[divmod(slot, 4)] = value
    with pytest.raises(na.DeviceError, match=f"not overlay rotor-251-s4: {difference}$"):
        check_identity(overlay, results)
