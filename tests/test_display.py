"""Jupyter's displays, read back with an XML parser."""

import dataclasses
from xml.etree import ElementTree

import pytest

import ntru_accel as na
from ntru_accel._flows.synthesis import Report

MARKUP = '<b class="x">R&D</b> </table>'
REPORT = Report(
    overlay="sparse-16",
    family="xc7",
    origin="yosys",
    tool="Yosys 0.69",
    scope="core",
    lut=12345,
    lut_memory=1200,
    ff=6789,
    bram18=4,
    dsp=0,
    logic_delay_ns=4.321,
)


def shown(thing):
    """The title, and the rows by name."""
    table = ElementTree.fromstring(thing._repr_html_())
    rows = {name.text: value.text for name, value in table.find("tbody")}
    return table.findtext("thead/tr/th"), rows


def test_an_overlay_shows_its_design_point():
    title, rows = shown(na.Overlay.load("rotor-251-s4"))
    assert title == "Overlay rotor-251-s4"
    assert (rows["engine"], rows["shift"], rows["constant time"]) == ("rotor", "4", "no")


@pytest.mark.parametrize(
    ("run", "clocks"),
    [
        (na.Run("emu", 0.5, 12345, 10), {"clocks": "12,345", "clocks a product": "1,234.5"}),
        (na.Run("emu", 0.5, 0, 0), {"clocks": "0"}),
        (na.Run("board", 0.5, None, 10), {}),
    ],
)
def test_a_run_shows_its_origin_and_any_clocks(run, clocks):
    rows = {"products": str(run.products), "path": "products", **clocks}
    rows["wall time on the host"] = "500.00 ms"
    assert shown(run) == (f"Run (origin: {run.origin})", rows)


def test_a_device_shows_its_state():
    assert shown(na.open("numpy")) == ("Device numpy", {"counts clocks": "no"})
    with na.open("emu", "sparse-16") as device:
        assert shown(device)[1]["overlay"] == "sparse-16"
    assert shown(device)[0] == "Device emu (closed)"


def test_a_report_shows_its_origin_and_area():
    title, rows = shown(REPORT)
    assert title == "sparse-16 on xc7 (origin: yosys)"
    assert (rows["LUT"], rows["LUT as memory"], rows["DSP"]) == ("12,345", "1,200", "0")
    assert rows["logic delay"].startswith("4.32 ns")
    assert "logic delay" not in shown(dataclasses.replace(REPORT, logic_delay_ns=None))[1]


def test_users_text_stays_text():
    overlay = dataclasses.replace(na.Overlay.load("sparse-16"), name=MARKUP, description=MARKUP)
    title, rows = shown(overlay)
    assert (title, rows["description"]) == (f"Overlay {MARKUP}", MARKUP)
    with na.open("emu", overlay) as device:
        assert shown(device)[1]["overlay"] == MARKUP
    assert shown(dataclasses.replace(REPORT, overlay=MARKUP))[0].startswith(MARKUP)


def test_a_file_name_that_is_not_utf8_can_be_shown():
    overlay = dataclasses.replace(na.Overlay.load("sparse-16"), name="caf\udce9")
    assert shown(overlay)[0] == "Overlay caf?"
