"""What goes into a paper: LaTeX, pictures for one column, several boards, and versions."""

import csv
import json
import re
import shutil
import subprocess

import pytest

import ntru_accel as na
from ntru_accel import explore
from ntru_accel._support.latex import escaped
from support import ROOT, unavailable

AXES = {"engine": ["sparse", "mac"], "taps": 1, "ram": "block", "bus_bits": 128}
NAME = r"[a]_b^~ & 5% #1 $x$ \input{x} <é|中> -- `" + '"'
VERSION = f"ntru-accel {na.__version__}"


@pytest.fixture(scope="module")
def sweeps():
    mine = na.Board.load("kv260").replace(name=NAME)
    return [
        explore.sweep(board=board, operation="decrypt", axes=AXES) for board in ("pynq-z2", mine)
    ]


@pytest.fixture
def mpl():
    try:
        import matplotlib as mpl
        import matplotlib.figure
    except ImportError:
        unavailable("Matplotlib is not installed: pip install matplotlib")
    return mpl


def test_latency_and_area_time_stand_beside_throughput(sweeps):
    one, two = sweeps[0]["sparse-64"], sweeps[0]["sparse-64-cu2"]
    assert one.clocks < one.latency == two.latency == pytest.approx(100 * one.latency_us)
    assert one.area_time == pytest.approx(one.lut * 1e6 / one.operations_per_second)
    assert two.area_time == pytest.approx(one.area_time)
    table = sweeps[0].table(one)
    cells = dict(zip(table.headings, table.rows[0], strict=True))
    assert cells["Latency, us"] == f"{one.latency_us:,.2f}"
    assert cells["LUT x us"] == f"{one.area_time:,.0f}"


def latex_log(folder, *studies, page=r"[twocolumn]{article}\setlength{\textwidth}{7in}"):
    if shutil.which("pdflatex") is None:
        unavailable("no LaTeX: apt install texlive-latex-base")
    for number, study in enumerate(studies):
        study.save_latex(folder / f"table{number}.tex")
    (folder / "x.tex").write_text(r"\errmessage{a name was run}")
    (folder / "paper.tex").write_text(
        rf"\documentclass{page}\begin{{document}}"
        + "".join(rf"\input{{table{number}}}" for number in range(len(studies)))
        + r".\end{document}"
    )
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper"]
    outcome = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)
    assert outcome.returncode == 0, outcome.stdout
    return (folder / "paper.log").read_text("latin-1")


def test_the_latex_compiles_and_fits_the_page(sweeps, tmp_path):
    log = latex_log(tmp_path, sweeps[0], explore.compare([sweeps[0]] * 2))
    assert not re.search("Overfull|too large", log)
    *_, last = rows = re.findall(r"\\names\{(\S+)\} &", (tmp_path / "table0.tex").read_text())
    assert (len(rows) <= 13, last) == (True, sweeps[0].best.name + r"\dag{}")


def test_the_latex_fits_a_page_as_narrow_as_springers(sweeps, tmp_path):
    card = explore.sweep("ntruhrss701", "u250")
    studies = card, explore.compare([card] * 2), explore.compare(sweeps)
    log = latex_log(tmp_path, *studies, page=r"{article}\setlength{\textwidth}{122mm}")
    assert "Overfull" not in log


def test_a_name_stays_text_in_latex(sweeps, tmp_path):
    assert "Missing character" not in latex_log(tmp_path, sweeps[1], explore.compare(sweeps))


def test_no_character_keeps_a_meaning_in_latex():
    assert escaped("a_b--c\n中é") == r"a\_b-{}-cU+000AU+4E2Dé"
    commands = r"\\text\w+\{\}|\\texttt\{\\char34\}|\\[#$%&_{}]|\{[][*]\}"
    assert not re.search(
        r"[\\#$%&_{}^~]", re.sub(commands, "", escaped(bytes(range(128)).decode()))
    )


def test_several_boards_share_a_table_and_files(sweeps, tmp_path):
    comparison = explore.compare(sweeps)
    assert [row[:2] for row in comparison.table().rows] == [(s.board, s.best.name) for s in sweeps]
    assert "<é" not in comparison._repr_html_()
    comparison.save_json(tmp_path / "a.json")
    comparison.save_csv(tmp_path / "a.csv")
    report = json.loads((tmp_path / "a.json").read_text())
    assert [each["board"] for each in report["sweeps"]] == ["pynq-z2", NAME]
    with (tmp_path / "a.csv").open(newline="") as file:
        boards = [row["board"] for row in csv.DictReader(file)]
    assert boards == [sweep.board for sweep in sweeps for _ in sweep.points]
    with pytest.raises(na.InvalidInput, match="does not count what"):
        explore.compare([sweeps[0], explore.sweep(axes={"lanes": 16})])


@pytest.mark.parametrize("kind", ["json", "csv", "latex", "pdf", "svg", "png"])
def test_every_export_names_the_versions(sweeps, tmp_path, kind, mpl):
    path = tmp_path / f"a.{kind}"
    sweep = explore.sweep(axes={"lanes": 16, "taps": 1})
    (getattr(sweep, f"save_{kind}", None) or sweep.plot().savefig)(path)
    text = path.read_bytes().decode("latin-1").replace('": "', " ")
    assert VERSION in text
    assert f"Yosys {sweep.versions['Yosys']}" in text


@pytest.mark.filterwarnings("ignore:Glyph")
@pytest.mark.parametrize("several", [False, True])
@pytest.mark.parametrize("size", [7, 10])
def test_a_picture_suits_one_column(sweeps, tmp_path, mpl, several, size):
    with mpl.rc_context({"font.size": size}):
        figure = mpl.figure.Figure(figsize=(3.5, 2.6), layout="constrained")
        ax = figure.add_subplot()
        assert (explore.compare(sweeps) if several else sweeps[0]).plot(ax) is figure
        figure.savefig(tmp_path / "a.pdf")
    assert mpl.rcParams["pdf.fonttype"] == 3
    pdf = (tmp_path / "a.pdf").read_bytes()
    assert (b"/Type3" in pdf, b"/FontFile2" in pdf) == (False, True)

    figure.draw_without_rendering()
    assert min(ax.get_position().size) > 0.6
    texts = [text for text in figure.findobj(mpl.text.Text) if text.get_text()]
    assert all(0.65 * size <= text.get_fontsize() <= size for text in texts)
    for text in (ax.xaxis.label, ax.yaxis.label, *ax.texts):
        assert all(figure.bbox.padded(1).contains(*at) for at in text.get_window_extent().corners())
    # In grey, only shapes tell them apart.
    keys = [key for key in ax.get_legend().get_lines() if "hollow" not in key.get_label()]
    assert len({(key.get_marker(), key.get_linestyle()) for key in keys}) == len(keys) >= 2


@pytest.mark.parametrize(
    ("inches", "size"),
    [((3.5, 2.6), 8), ((7, 2.4), 10), ((6, 4), 10), ((6.4, 4.8), 10), ((6.4, 4.8), 15)],
)
def test_the_best_is_named_above_its_star_and_nothing_is_clipped(sweeps, mpl, inches, size):
    with mpl.rc_context({"figure.figsize": inches, "font.size": size}):
        figure = sweeps[0].plot()
        figure.draw_without_rendering()
    (ax,), best = figure.axes, sweeps[0].best
    _, star = ax.transData.transform((best.share, best.operations_per_second))
    (label,) = (text for text in ax.texts if text.get_text().split("\n")[0] == best.name)
    assert label.get_window_extent().y0 > star
    assert not label.get_window_extent().overlaps(ax.get_legend().get_window_extent())
    assert ax.get_position().width > 0.6
    for part in (ax.xaxis.label, ax.yaxis.label, ax.get_legend()):
        assert all(figure.bbox.padded(1).contains(*at) for at in part.get_window_extent().corners())


def test_no_other_name_points_at_the_star(mpl):
    sweep = explore.sweep(axes={"engine": "sparse", "lanes": [8, 152, 256], "ram": "block"})
    hidden, (ax,) = sweep["sparse-256x2"], sweep.plot().axes
    assert hidden != sweep.best
    assert hidden.share == pytest.approx(sweep.best.share, rel=0.06)
    assert hidden.name not in [text.get_text() for text in ax.texts]


def test_a_picture_takes_the_sizes_that_rcparams_name(sweeps, mpl):
    own = {"legend.fontsize": 5, "axes.titlesize": 6, "axes.titlelocation": "right"}
    with mpl.rc_context(own):
        (ax,) = sweeps[0].plot().axes
    (title,) = (t for t in ax.findobj(mpl.text.Text) if t.get_text() == ax.get_title("right"))
    assert (ax.get_legend().get_texts()[0].get_fontsize(), title.get_fontsize()) == (5, 6)


def test_a_percent_sign_is_no_comment_where_tex_sets_the_text(sweeps, mpl):
    (ax,) = sweeps[0].plot().axes
    with mpl.rc_context({"text.usetex": True}):
        assert ax.xaxis.get_major_formatter()(0.5) == r"50\%"


def test_the_citation_is_of_this_release():
    assert f"\nversion: {na.__version__}\n" in (ROOT / "CITATION.cff").read_text()
