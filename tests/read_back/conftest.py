import pytest

from bit_flips import Build
from tiny_build import tiny_build


@pytest.fixture(scope="session")
def build():
    tiny = tiny_build()
    return Build(tiny.bitstream, tiny.netlist, tiny.placement)
