import os

import pytest

import ntru_accel as na


@pytest.fixture(scope="session")
def cupy():
    """CuPy, with a GPU. CI has none, so only `make gpu` insists."""
    try:
        na.open("cuda").close()
    except na.MissingTool as error:
        (pytest.fail if os.environ.get("NTRU_ACCEL_REQUIRE_GPU") else pytest.skip)(str(error))
    import cupy

    return cupy
