"""Overlays with no file: from code, and from the names that sweeps print."""

import numpy as np
import pytest

import ntru_accel as na
from ntru_accel import explore
from ntru_accel._hardware import shipped_overlays
from ntru_accel._hardware.engines import ENGINES


def test_create_and_replace_name_a_point_as_a_sweep_does():
    first = na.Overlay.create(engine="Sparse", lanes=np.int64(32))
    second = first.replace(taps=2, compute_units=3)
    assert (first.name, first.taps) == ("sparse-32-bus128", 1)
    assert (second.name, second.lanes, second.taps) == ("sparse-32x2-bus128-cu3", 32, 2)
    assert first.replace(lanes=64).name == "sparse-64"
    assert first.replace(lanes=64).description == na.Overlay.load("sparse-64").description
    mine = first.replace(name="mine", description="Small")
    assert (mine, mine.name, mine.description) == (first, "mine", "Small")


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"lane": 8}, r"did you mean lanes\?"),
        ({"lanes": 17}, "lanes must be a multiple of 8"),
        ({"name": "a/b"}, "a name is also a file's"),
    ],
)
def test_bad_keys_are_refused_as_in_a_file(keys, complaint):
    with pytest.raises(na.InvalidInput, match=complaint):
        na.Overlay.load("sparse-16").replace(**keys)


@pytest.mark.parametrize("workload", ["NTRU251", "EES443EP1", "ntruhps4096821"])
def test_every_name_that_a_sweep_prints_is_an_overlays(workload):
    operation = "encapsulate" if workload.startswith("ntru") else None
    points = explore.sweep(workload, operation=operation, axes={"compute_units": [1, 3]}).points
    for point in points:
        loaded = na.Overlay.load(point.name)
        assert (loaded, loaded.name) == (point.overlay, point.name)


@pytest.mark.parametrize("engine", ENGINES)
def test_every_setting_survives_in_a_name(engine):
    base = next(overlay for overlay in shipped_overlays().values() if overlay.engine == engine)
    changed = set()
    for key, choices in ENGINES[engine].choices().items():
        for value in list(choices)[:: len(choices) // 8 + 1]:
            try:
                overlay = base.replace(**{key: value})
            except na.InvalidInput:
                continue
            assert na.Overlay.load(overlay.name.upper()) == overlay
            changed.add(overlay)
    assert len(changed) > 8


def test_a_file_comes_before_a_name_and_a_bad_name_says_why(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    na.Overlay.load("mac-701").save("sparse-48-bus128")
    assert na.Overlay.load("sparse-48-bus128").engine == "mac"
    with pytest.raises(na.InvalidInput, match="'sparse-17-bus128': lanes must be a multiple"):
        na.Overlay.load("sparse-17-bus128")
    with pytest.raises(na.InvalidInput, match="no overlay 'sparse-48'"):
        na.Overlay.load("sparse-48")
