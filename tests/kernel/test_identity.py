"""Every setting that shapes a kernel can be checked when the kernel is loaded."""

from dataclasses import dataclass

import pytest

from ntru_accel._hardware.engine import setting
from ntru_accel._hardware.engines.sparse import SparseEngine


@pytest.mark.parametrize("slot", [None, "missing", "lanes", "engine"])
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


def test_a_setting_is_expected_in_the_slot_that_it_names():
    @dataclass(frozen=True, kw_only=True)
    class Banked(SparseEngine):
        banks: int = setting((1, 2), 1, slot="shift")

    assert Banked(lanes=16, banks=2).identity()["shift"] == 2
