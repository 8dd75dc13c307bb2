"""A damaged .bit, or one for another part, is refused without the database."""

import random
import re
import subprocess

import numpy as np
import pytest

import ntru_accel as na
from bit_flips import PART
from ntru_accel._flows.xc7 import bitfile, toolchain

IDCODE = bytes.fromhex("30018001 03727093")
FRAMES = bytes.fromhex("30004000 500f6c78")
RESET_CRC = bytes.fromhex("30008001 00000007")


def refusal(data, part=PART):
    with pytest.raises(na.InvalidInput) as caught:
        bitfile.check(bytes(data), "my.bit", part)
    return str(caught.value)


def flipped(data, *bits):
    data = bytearray(data)
    for bit in bits:
        data[bit // 8] ^= 1 << bit % 8
    return data


def frame_bytes(data):
    first = data.index(FRAMES) + len(FRAMES)
    return range(first, first + 4 * 0xF6C78)


def test_frames_equal_those_of_bitread(build, tmp_path):
    (tmp_path / "in.bit").write_bytes(build.data)
    command = [*toolchain.installed().command("bitread"), "--part_file", build.database.part_file]
    subprocess.run([*command, "-y", "-z", "-o", "bits", "in.bit"], cwd=tmp_path, check=True)
    listed = re.findall(r"bit_(\w{8})_(\d+)_(\d+)", (tmp_path / "bits").read_text())
    expected = np.zeros_like(build.frames)
    for address, word, bit in listed:
        expected[build.database.frame_rows[int(address, 16)], int(word)] |= 1 << int(bit)
    expected[:, bitfile.CHECK_WORD] |= bitfile.check_words(expected)
    assert len(listed) > 100_000
    assert np.array_equal(build.frames, expected)


def test_every_truncation_is_refused(build):
    size = len(build.data)
    for length in (*range(200), size // 2, size - 4, size - 1):
        assert "my.bit is damaged" in refusal(build.data[:length])
    assert "truncated, with 4,045,560 bytes of 4,045,564" in refusal(build.data[:-4])
    assert "too long" in refusal(build.data + bytes(4))


def test_a_truncation_is_refused_even_if_the_header_agrees(build):
    start = bitfile.read_header(build.data, "").start
    for length in (48, 52, 300, 4000, frame_bytes(build.data).stop - start):
        cut = build.data[: start - 4] + length.to_bytes(4, "big") + build.data[start:][:length]
        assert "damaged" in refusal(cut)


def test_one_or_two_flipped_bits_in_a_frame_are_refused(build):
    dice, frames = random.Random(1), frame_bytes(build.data)
    for count in (1, 2) * 15:
        frame = dice.randrange(len(build.frames))
        bits = [8 * frames.start + 3232 * frame + bit for bit in dice.sample(range(3232), count)]
        assert f"frame {frame} does not match" in refusal(flipped(build.data, *bits))


def test_each_bit_of_a_frame_has_a_code_of_its_own():
    frames = np.packbits(np.eye(3232, dtype=bool), axis=1, bitorder="little").view("<u4")
    syndromes = bitfile.check_words(frames) ^ frames[:, bitfile.CHECK_WORD] & bitfile.CHECK_MASK
    assert len({0, *syndromes.tolist()}) == 3233


def test_a_flipped_bit_in_any_command_is_refused(build):
    dice, frames = random.Random(2), frame_bytes(build.data)
    start = bitfile.read_header(build.data, "").start
    for word in (*range(start - 4, frames.start, 4), *range(frames.stop, frames.stop + 500, 4)):
        assert "my.bit" in refusal(flipped(build.data, 8 * word + dice.randrange(32)))


def test_only_both_of_vivados_crcs_stand_in_for_the_check_bits(build):
    frames = frame_bytes(build.data)
    head = bytes(flipped(build.data, 8 * frames.start)[: frames.stop])
    crc = bytes.fromhex("30000001 12345678")
    assert "one of two CRCs" in refusal(head + build.data[frames.stop :].replace(RESET_CRC, crc, 1))
    assert bitfile.check(head + build.data[frames.stop :].replace(RESET_CRC, crc), "", PART).any()


def test_another_part_is_refused(build):
    assert "is for the part 'xc7z020clg400-1', not xc7z010" in refusal(
        build.data, "xc7z010clg400-1"
    )
    assert "not xc7z020clg484-1" in refusal(build.data, "xc7z020clg484-1")
    other = build.data.replace(IDCODE, bytes.fromhex("30018001 03722093"), 1)
    assert "its IDCODE is 0x03722093" in refusal(other)
    assert "cannot check a .bit for xck26" in refusal(build.data, "xck26-sfvc784-2LV-c")


@pytest.mark.parametrize("data", [b"", b"\xfd7zXZ\x00" + bytes(99), b"<html>Not found</html>"])
def test_other_files_are_refused(data):
    assert "does not start as a .bit file does" in refusal(data)
