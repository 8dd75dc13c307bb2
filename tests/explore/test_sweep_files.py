"""The file that keeps measurements: damage, files of other kinds, and limits."""

import codecs
import json
import os
import warnings

import pytest

import ntru_accel as na
from limits import CAPPED, COMMAND, complaint, full_disk
from ntru_accel import explore
from ntru_accel.explore import _sweep_files
from sweeps import LANES, altered, confirmed, sweep

quietly = pytest.mark.filterwarnings("ignore:.*skipped")


@quietly
def test_damage_to_any_byte_loses_at_most_its_own_point(contents, file):
    first, second, third = _sweep_files.read(file)
    start = contents.index(b"\n")
    for place in range(start, contents.index(b"\n", start + 1) + 1):
        for byte in (contents[place] ^ 1, 0xFF if place % 2 else ord("\n")):
            file.write_bytes(contents[:place] + bytes([byte]) + contents[place + 1 :])
            assert _sweep_files.read(file) in ([first, third], [first, second, third])


def test_a_damaged_point_is_named_and_measured_again(contents, file):
    file.write_bytes(contents.replace(b'"lut": 56', b'"lut": 57'))
    with pytest.warns(UserWarning, match="skipped a point: line 2 is damaged"):
        result = sweep(file)
    assert confirmed(result) == [40, 72]
    assert confirmed(result.confirm("all", progress=False)) == LANES


def test_many_damaged_lines_give_one_short_warning(contents, file):
    file.write_bytes(contents + b"x\n" * 50_000)
    with pytest.warns(UserWarning, match="skipped 50,000 lines: line 4 is damaged, ") as caught:
        assert [point.lut for point in explore.read(file)] == LANES
    (warning,) = caught
    assert len(str(warning.message)) < len(str(file)) + 100


@pytest.mark.parametrize(
    "change",
    [
        {"rtl": {"743/22+22+30/one": 0}},
        {"rtl": {"743/22+22+30/one": float("nan")}},
        {"yosys": {"xc7": {"lut": "many", "ff": 1, "bram18": 1, "dsp": 0}}},
        {"design": {"lanes": 16}},
        {"design": {"engine": "sparse", "lanes": [16]}},
        {"design": {"engine": "sparse", "compute_units": 0}},
        {"note": json.loads("[" * 100 + "]" * 100)},
        {"note": "x" * 70_000},
    ],
)
def test_a_line_that_no_release_would_write_is_damaged(contents, file, change):
    file.write_bytes(contents + altered(contents.splitlines()[0], **change).encode())
    with pytest.warns(UserWarning, match="line 4 is damaged"):
        assert len(explore.read(file)) == 3


@quietly
@pytest.mark.parametrize("kept", [0, 3, 40, -40, -1])
def test_a_file_cut_short_is_continued(contents, file, kept):
    file.write_bytes(contents[:kept])
    sweep(file).confirm("all", progress=False)
    assert confirmed(sweep(file)) == LANES


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace(".0,", ",").replace(".0}", "}").replace(" ", "").encode(),
        lambda text: "\n".join(
            json.dumps(json.loads(line, parse_int=float), sort_keys=True)
            for line in text.splitlines()
        ).encode(),
    ],
)
def test_a_file_that_another_program_saved_reads_the_same(contents, file, resave):
    file.write_bytes(resave(contents.decode()))
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*skipped")
        assert confirmed(sweep(file)) == LANES


def test_a_point_in_a_later_format_is_skipped(contents, file):
    first, *others = contents.decode().splitlines(keepends=True)
    file.write_text("".join([altered(first, ntru_accel_sweep=2), *others]))
    with pytest.warns(UserWarning, match="line 1 has format 2; this release reads 1"):
        assert confirmed(sweep(file)) == [56, 72]


@pytest.mark.parametrize(
    "other",
    [
        b'{"file": "x.jpg", "crc32": "0a1b2c3d"}\n',
        b'{"ntru_accel_sweeps": ["a.jsonl"]}\n',
        b"Each line starts with ntru_accel_sweep.\n",
        b"is_ours = line.startswith('{\"ntru_accel_sweep\"')\n",
        b'{\n "format_version": 1\n}\n',
        bytes(4096),
    ],
    ids=["checksums", "similar key", "notes", "script", "report", "zeros"],
)
def test_another_kind_of_file_is_refused_and_left_alone(tools, file, other):
    late = sweep(file)
    file.write_bytes(other)
    for use in (lambda: sweep(file), lambda: explore.read(file), late.confirm):
        with pytest.raises(na.InvalidInput, match="is not a sweep file"):
            use()
    assert (file.read_bytes(), tools.measured) == (other, [])


@quietly
def test_points_within_another_file_are_read_but_not_added_to(contents, file):
    notes = b"# Results\nThe smallest:\n" + contents.splitlines(keepends=True)[0]
    file.write_bytes(notes)
    assert [point.lut for point in explore.read(file)] == [40]
    with pytest.raises(na.InvalidInput, match="is not a sweep file, though it holds some points"):
        sweep(file).confirm("all", progress=False)
    assert file.read_bytes() == notes


def test_only_an_ordinary_file_is_read(file, tmp_path):
    with pytest.raises(na.InvalidInput, match="No such file"):
        explore.read(file)
    os.mkfifo(file)
    for path in (file, tmp_path, "/dev/zero"):
        with pytest.raises(na.InvalidInput, match="a folder, a pipe or a device"):
            explore.read(path)
    with pytest.raises(na.InvalidInput, match="a sweep file is a path, not int"):
        explore.read(0)


def test_a_file_that_cannot_grow_is_refused_before_measuring(tools, file, tmp_path, monkeypatch):
    with pytest.raises(na.InvalidInput, match="cannot write sweep file"):
        sweep(tmp_path / "absent" / "sweep.jsonl").confirm()
    file.touch(0o444)
    with pytest.raises(na.InvalidInput, match="write-protected"):
        sweep(file).confirm()
    file.chmod(0o644)
    monkeypatch.setattr(_sweep_files, "MAX_LINE_BYTES", _sweep_files.MAX_BYTES + 1)
    with pytest.raises(na.InvalidInput, match="is full"):
        sweep(file).confirm()
    assert not tools.measured


def test_a_full_disk_leaves_no_half_line_and_the_sweep_keeps_the_point(contents, file):
    other = sweep(file, "EES443EP1")
    with full_disk(len(contents) + 100), pytest.raises(na.InvalidInput, match="File too large"):
        other.confirm("all", progress=False)
    assert (file.read_bytes(), confirmed(other)) == (contents, [40])


def test_no_export_replaces_a_sweep_file(contents, file):
    result = sweep(None)
    for save in (result.save_json, result.save_csv, result.best.overlay.save):
        with pytest.raises(na.InvalidInput, match="is a sweep file, which the output would"):
            save(file)
    assert file.read_bytes() == contents


DAMAGED = b'{"ntru_accel_sweep": 1, "crc32": "", "rtl": [' + b"1," * 400 + b"1]}\n"


@pytest.mark.parametrize(
    ("piece", "count", "limit"),
    [
        (b"x\n", 500_000, "over 250,000 lines"),
        (b"\r", 60_000_000, "over 250,000 lines"),
        (b'{"ntru_accel_sweep"', 3_000_000, "over 250,000 lines"),
        (b"[", 60_000_000, "over 1 MiB of it are no points"),
        (DAMAGED, 70_000, "over 1 MiB of it are no points"),
        (b" ", 1 << 26, "over 64 MiB"),
    ],
    ids=["lines", "blank lines", "openings", "nesting", "damage", "size"],
)
def test_a_file_past_a_limit_is_refused_in_little_time_and_memory(file, piece, count, limit):
    file.write_bytes(b'{"ntru_accel_sweep\n' + piece * count)
    assert limit in complaint(*CAPPED, *COMMAND, "explore", "--file", file)
    file.unlink()
