"""`make mutations` takes too long for CI, so this notices when one of its faults goes stale."""

from benchmarks import tables

from support import ROOT


def test_each_fault_can_still_be_planted():
    faults = tables.stored(ROOT / "benchmarks/mutations.toml")["faults"]
    places = {f["name"]: (ROOT / f["file"]).read_text().count(f["right"]) for f in faults}
    assert len(places) == len(faults) > 0
    assert {name: count for name, count in places.items() if count != 1} == {}
    assert [fault["tests"] for fault in faults if not (ROOT / fault["tests"]).exists()] == []
