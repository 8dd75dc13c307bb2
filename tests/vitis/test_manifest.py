import json
import os

import pytest

import ntru_accel as na
from ntru_accel._flows.manifest import Manifest
from ntru_accel._hardware.boards import board_named

# SHA-256 of "abc", from FIPS 180-2.
ABC = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
FIRST_FORMAT = {
    "format_version": 1,
    "overlay": "mine",
    "settings": {"engine": "sparse", "lanes": 64},
    "protocol_version": 1,
    "board": "kv260",
    "clock_mhz": 199.998,
    "mode": "hw",
    "sha256": {".bit": ABC, ".hwh": ABC},
    "report": None,
}


@pytest.fixture
def bitstream(tmp_path):
    for name in ("v1.2.bit", "v1.2.hwh"):
        (tmp_path / name).write_text("abc")
    (tmp_path / "v1.2.json").write_text(json.dumps(FIRST_FORMAT))
    return tmp_path / "v1.2.bit"


def test_the_first_format_opens_under_any_name(bitstream):
    manifest = Manifest.read(bitstream)
    assert manifest.design() == na.Overlay.load("sparse-64")
    assert (manifest.timing, manifest.overlapping_calls) == (None, False)


def test_what_is_written_is_read(bitstream):
    manifest = Manifest.of(na.Overlay.load("sparse-16"), board_named("ZCU104"), bitstream)
    manifest.write(bitstream)
    assert Manifest.read(bitstream) == manifest
    assert manifest.sha256 == FIRST_FORMAT["sha256"]


@pytest.mark.parametrize(
    ("suffix", "content", "message"),
    [
        (".bit", "abd", "bit does not match its checksum"),
        (".hwh", "abd", "hwh does not match its checksum"),
        (".hwh", None, "cannot read .*hwh"),
        (".json", None, "cannot read manifest"),
        (".json", "{", "is not JSON"),
        (".json", "[]", "is not a manifest"),
        (".json", {"format_version": 2}, "upgrade"),
        (".json", {"protocol_version": 0}, "speaks protocol 0"),
        (".json", {"clock_mhz": "fast"}, "no valid clock_mhz"),
        (".json", {"clock_mhz": 0}, "no valid clock_mhz"),
        (".json", {"clock_mhz": float("inf")}, "no valid clock_mhz"),
        (".json", {"clock_mhz": 10**400}, "no valid clock_mhz"),
        (".json", {"clock_mhz": True}, "no valid clock_mhz"),
        (".json", {"mode": "fast"}, "no valid mode"),
        (".json", {"warnings": 1}, "no valid warnings"),
        (".json", {"settings": {"lanes": [[[]]]}}, "no valid settings"),
        pytest.param(".json", "[" * 500_000, "is not JSON", id="nested"),
        (".json", {"sha256": {}}, "describes no .bit"),
        (".json", {"sha256": {".bit": ABC, "/../x": ABC}}, "no valid sha256"),
    ],
)
def test_damage_is_named(bitstream, suffix, content, message):
    path = bitstream.with_suffix(suffix)
    path.unlink()
    if content is not None:
        path.write_text(content if isinstance(content, str) else json.dumps(FIRST_FORMAT | content))
    with pytest.raises(na.InvalidInput, match=message):
        Manifest.read(bitstream)


@pytest.mark.parametrize("suffix", [".json", ".bit", ".hwh"])
def test_a_file_of_any_size_is_refused_unread(bitstream, suffix):
    path = bitstream.with_suffix(suffix)
    os.truncate(path, 1 << 40)
    with pytest.raises(na.InvalidInput, match="the limit of"):
        Manifest.read(bitstream)
    path.unlink()
    path.symlink_to("/dev/zero")
    with pytest.raises(na.InvalidInput, match=r"the limit of|no such file"):
        Manifest.read(bitstream)
