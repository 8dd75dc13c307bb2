import os
import sys
import types

import pytest

import gpu_stand_in
import ntru_accel as na
from ntru_accel._targets.cuda import runtime


@pytest.fixture(scope="session")
def cupy():
    """CuPy, with a GPU. CI has none, so only `make gpu` insists."""
    try:
        na.open("cuda").close()
    except na.MissingTool as error:
        (pytest.fail if os.environ.get("NTRU_ACCEL_REQUIRE_GPU") else pytest.skip)(str(error))
    import cupy

    return cupy


@pytest.fixture
def machine(monkeypatch):
    """In place of the GPUs."""
    machine = gpu_stand_in.Machine()
    monkeypatch.setattr(runtime, "Gpu", lambda index: gpu_stand_in.Gpu(machine, index))
    cuda = types.SimpleNamespace(PinnedMemoryPointer=gpu_stand_in.PinnedMemory)
    monkeypatch.setitem(sys.modules, "cupy.cuda", cuda)
    return machine
