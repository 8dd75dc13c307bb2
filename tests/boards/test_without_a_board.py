"""Finding builds, and what the board targets say on a machine that has no board."""

import dataclasses
import os
import sys

import pytest

import ntru_accel as na
from limits import CAPPED, run
from ntru_accel._hardware.boards import boards, chip_of
from ntru_accel._targets import bitstreams, xrt_board
from ntru_accel._targets.pynq_board import PynqBoard
from ntru_accel._targets.xrt_board import XrtBoard

OVERLAY = na.Overlay.load("sparse-64")


@pytest.fixture
def touch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("BOARD", raising=False)
    monkeypatch.delenv(bitstreams.SEARCH_PATH, raising=False)

    def touch(name):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        return path

    return touch


def test_the_search_order(touch, monkeypatch):
    monkeypatch.setenv(bitstreams.SEARCH_PATH, os.pathsep.join(["", "absent", "shelf"]))
    for folder in ("build/sparse-64-kv260", "sparse-64-kv260", ".", "shelf/sparse-64-zcu104"):
        preferred = touch(f"{folder}/sparse-64.bit")
        assert bitstreams.find(OVERLAY, PynqBoard.boards()) == preferred


def test_the_packages_builds_come_after_the_users_own(touch, monkeypatch):
    monkeypatch.setenv("BOARD", "Pynq-Z2")
    shipped = bitstreams.plain(bitstreams.find(OVERLAY, PynqBoard.boards()))
    assert bitstreams.manifest_of(shipped, PynqBoard.boards()).design() == OVERLAY
    own = touch("build/sparse-64-pynq-z2/sparse-64.bit")
    assert bitstreams.find(OVERLAY, PynqBoard.boards()) == own


def test_builds_for_two_boards_need_the_image_to_name_its_own(touch, monkeypatch):
    touch("build/sparse-64-kv260/sparse-64.bit")
    ours = touch("build/sparse-64-pynq-z2/sparse-64.bit")
    with pytest.raises(na.InvalidInput, match=r"several boards.*pynq-z2.*kv260.*bitstream="):
        bitstreams.find(OVERLAY, PynqBoard.boards())
    monkeypatch.setenv("BOARD", "Pynq-Z2")
    assert bitstreams.find(OVERLAY, PynqBoard.boards()) == ours


def test_no_bitstream_names_the_places_and_the_build_command(touch, tmp_path, monkeypatch):
    touch("sparse-64.bit")
    with pytest.raises(na.InvalidInput) as failure:
        bitstreams.find(OVERLAY, XrtBoard.boards())
    for part in ("sparse-64.xclbin", str(tmp_path), "build/sparse-64-BOARD", "u250 or u55c"):
        assert part in str(failure.value)

    monkeypatch.setenv("BOARD", "KV260")
    with pytest.raises(na.InvalidInput, match=r"`ntru-accel build 'a \$b.toml' --board kv260`"):
        bitstreams.find(dataclasses.replace(OVERLAY, name="a $b"), PynqBoard.boards())


def test_a_file_of_the_wrong_kind_or_none(touch, tmp_path):
    with pytest.raises(na.InvalidInput, match=r"loads a \.bit file"):
        bitstreams.manifest_of(touch("a.xclbin"), PynqBoard.boards())
    with pytest.raises(na.InvalidInput, match="`ntru-accel build` makes it"):
        bitstreams.manifest_of(tmp_path / "a.bit", PynqBoard.boards())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("<a>" * 50_000 + "</a>" * 50_000, "32 deep"),
        ("<a>" + "<b/>" * 2_000_000, "100,000 elements"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', "it has a DTD"),
        ("<a/>" + " " * (8 << 20), "limit of 8 MiB"),
        ('<MEMRANGE MASTERBUSINTERFACE="a"/>', "BASEVALUE"),
    ],
    ids=["deep", "wide", "entities", "large", "incomplete"],
)
def test_a_hwh_past_a_limit_is_refused_quickly(touch, text, message):
    touch("a.bit"), touch("a.hwh").write_text(text)
    script = """
from pathlib import Path
from ntru_accel._targets import bitstreams, handoff, pynq_board
bitstreams.manifest_of(Path("a.bit"), pynq_board.PynqBoard.boards())
handoff.Handoff(Path("a.hwh"))
"""
    last = run(*CAPPED, sys.executable, "-c", script).stderr.splitlines()[-1]
    assert "InvalidInput" in last
    assert message in last


def test_a_part_and_a_hwh_name_a_chip_alike():
    chips = [chip_of(board.part) for board in map(boards().get, ("pynq-z2", "kv260", "zcu104"))]
    assert (
        chips == [*map(chip_of, ["7z020", "xck26", "xczu7ev"])] == ["xc7z020", "xck26", "xczu7ev"]
    )


def test_no_pynq(monkeypatch):
    monkeypatch.setitem(sys.modules, "pynq", None)
    with pytest.raises(na.MissingTool, match=r"pynq is not installed.*target emu"):
        na.open("pynq")


def test_no_xrt(monkeypatch):
    monkeypatch.setattr(xrt_board, "_LIBRARY", "libabsent.so")
    monkeypatch.setattr(xrt_board, "_library", xrt_board._library.__wrapped__)
    with pytest.raises(na.MissingTool, match=r"XRT cannot be loaded.*install it.*target emu"):
        na.open("xrt")


@pytest.mark.parametrize("timeout", [0, -1, float("nan"), float("inf"), "1", True])
@pytest.mark.parametrize("target", ["pynq", "xrt"])
def test_bad_timeouts(target, timeout):
    with pytest.raises(na.InvalidInput, match="timeout must be"):
        na.open(target, timeout=timeout)


@pytest.mark.parametrize("card", [-1, "0", 1 << 32])
def test_bad_cards(card):
    with pytest.raises(na.InvalidInput, match="card must be"):
        na.open("xrt", card=card)
