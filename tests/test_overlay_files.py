"""Overlay descriptions as people write them."""

import pytest

import ntru_accel as na
from ntru_accel._flows.design import design_header

PLAIN = 'format = 1\nengine = "sparse"\nlanes = 64 # größer\nbus_bits = 128\n'


def load(tmp_path, content):
    path = tmp_path / "mine.toml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return na.Overlay.load(path)


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        PLAIN.encode("utf-8-sig"),
        PLAIN.encode("utf-16"),
        PLAIN.encode("cp1252"),
        PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        PLAIN.upper(),
        pytest.param(PLAIN + "# " + ".[{" * 500, id="long comment"),
        *(
            pytest.param(f"{PLAIN}description = {quote}{'x' * 200 + '.[{' * 500}{quote}", id=quote)
            for quote in ("'", '"', "'''", '"""')
        ),
        PLAIN.replace("bus_bits", "bus-bits").rstrip(),
        'engine = "sparse"\nlanes = 64',
    ],
)
def test_every_spelling_gives_the_same_design_point(tmp_path, content):
    overlay = load(tmp_path, content)
    assert overlay == na.Overlay.load("SPARSE-64")
    assert (overlay.name, overlay.lanes, overlay.taps, overlay.max_n) == ("mine", 64, 1, 1499)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (PLAIN + "tap = 2", "unknown key 'tap' .did you mean taps.*lanes"),
        (PLAIN + "taps = 3", "taps must be one of 1, 2, 4, 8, not 3"),
        (PLAIN + "taps = true", "taps must be one of"),
        (PLAIN + 'taps = "2"', "taps must be one of"),
        (PLAIN + 'ram = "ultra"', "ram must be one of block, lut"),
        (PLAIN + "Lanes = 8", "given twice"),
        (PLAIN + "description = 3", "description must be text"),
        (PLAIN.replace("64", "60"), "lanes must be a multiple of 8, not 60"),
        (PLAIN.replace("128", "64") + "taps = 8", "taps must be at most 4"),
        (PLAIN.replace("format = 1", "format = 2"), "reads format 1"),
        (PLAIN.replace("sparse", "fft"), "engine must be one of .*sparse"),
        ('engine = "sparse"', "lanes is missing"),
        ("", "engine must be .* missing"),
        ("lanes 64", "line 1"),
        ("#" * 70_000, "larger than"),
        pytest.param("lanes = " + "9" * 5000, "limit of 100 characters", id="endless number"),
        pytest.param("lanes = " + "[" * 5000, "limit of 100 dots", id="endless nesting"),
        pytest.param('"#".' * 500 + "a = 1", "limit of 100 dots", id="quoted keys"),
        pytest.param('a = """\n""""\n' + "b." * 500, "limit of 100 dots", id="after a string"),
        pytest.param("a = '\\'\n" + "b." * 500, "limit of 100 dots", id="after a backslash"),
    ],
)
def test_a_bad_file_names_the_key_and_the_choices(tmp_path, content, message):
    with pytest.raises(na.InvalidInput, match=f"mine.toml.*{message}"):
        load(tmp_path, content)


def test_a_folder_is_not_an_overlay(tmp_path):
    with pytest.raises(na.InvalidInput, match="cannot read overlay"):
        na.Overlay.load(tmp_path)


def test_users_text_never_reaches_the_source(tmp_path):
    header = design_header(load(tmp_path, PLAIN + 'description = "\\n#error injected"'))
    assert header == design_header(na.Overlay.load("sparse-64"))


def test_floors():
    assert na.Overlay.load("sparse-64").floor(743, (22, 22, 30)) == 888
    assert na.Overlay.load("sparse-256x2").floor(743, (22, 22, 30)) == 111
    assert na.Overlay.load("sparse-256x2").floor(1171, (10, 10, 10)) == 75
    for weights in (22, [2.5], (1, 2), (-1,)):
        with pytest.raises(na.InvalidInput, match="weights must"):
            na.Overlay.load("sparse-64").floor(743, weights)
