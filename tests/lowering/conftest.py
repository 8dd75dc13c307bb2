import pytest

from ntru_accel._tools.programs import CLANG
from support import require


@pytest.fixture(autouse=True, scope="session")
def _needs_clang():
    require(CLANG)
