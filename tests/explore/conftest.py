import pytest

from ntru_accel.explore import _measuring
from sweeps import Tools, sweep


@pytest.fixture
def tools(monkeypatch):
    tools = Tools()
    monkeypatch.setattr(_measuring, "measure", tools.measure)
    monkeypatch.setattr(_measuring, "require_tools", lambda: None)
    return tools


@pytest.fixture
def file(tmp_path):
    return tmp_path / "sweep.jsonl"


@pytest.fixture
def contents(tools, file):
    sweep(file).confirm("all", progress=False)
    return file.read_bytes()
