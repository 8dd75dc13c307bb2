"""Writes docs/figures.md from stored measurements. It measures nothing.

The overlays' tables come from explore's shipped measurements and the shipped manifests. Each file
in results/ is one more section: a `title`, a `method`, and the tables that its benchmark saved.
A table's `show` is a pattern for the rows that the page has, or false to have it only named.
"""

import argparse
import re
import sys
import warnings
from difflib import unified_diff
from operator import truediv
from pathlib import Path

from measured_points import errors
from tables import RESULTS, stored

from ntru_accel import explore, kem
from ntru_accel._files import write_text
from ntru_accel._flows.area_model import SHELL_AREAS
from ntru_accel._flows.shipped_builds import clocks_mhz
from ntru_accel._hardware import shipped_overlays, with_units
from ntru_accel._hardware.boards import boards
from ntru_accel._support.paths import OVERLAYS
from ntru_accel._tools.system import read_table
from ntru_accel._workloads import rated_kinds
from ntru_accel.explore import Table, Workload, _sweep_files
from ntru_accel.explore._tasks import Task, is_whole

PAGE = Path(__file__).parents[1] / "docs" / "figures.md"
FIRST = ["host", "kem", "gpu"]  # The other sections follow by name.
HEADLINE = "EES743EP1"
STANDARD = ["EES443EP1", HEADLINE, "EES1171EP1"]
PRODUCTS = {"sparse": [*STANDARD, "NTRU1171-product"], "rotor": ["NTRU251"], "mac": [HEADLINE]}
OTHER_PRODUCTS = {"rotor-509": Workload(509, 254)}

OPENING = """\
# Figures

<!-- `make figures` writes this page. Change benchmarks/results/ or benchmarks/figures.py. -->

Every figure names its [origin](glossary.md#origins). None comes from Vitis or a board, so an
FPGA's operations a second are *projected*: counted clocks at a stated frequency.

`make figures` writes this page from the overlays' measurements and from
[benchmarks/results/](../benchmarks/results), which also has other sets, and the slower forms with
lists. A benchmark replaces its tables there if you set `SAVE_FIGURES=1`. The processors were
shared, and their times vary up to twofold between runs, so trust the ratios. Contenders take turns
within one run, and the best turn counts unless a method says otherwise.

## The shipped overlays"""


def cores():
    """Each shipped overlay that has been measured, and the record of one compute unit."""
    records = {record.core: record for record in _sweep_files.read(_sweep_files.SHIPPED)}
    units = {name: with_units(overlay, 1) for name, overlay in shipped_overlays().items()}
    return {name: records[core] for name, core in units.items() if core in records}


def count(figure):
    return "" if figure is None else f"{figure:,.0f}"


def area():
    """From `ntru-accel synth`, for one compute unit without AXI logic, on 7 series (origin: yosys).
    LUTs include those used as memory."""
    rows = [(f"`{name}`", *map(count, each.areas["xc7"])) for name, each in cores().items()]
    rows.append(("A PYNQ-Z2 has", *map(count, boards()["pynq-z2"].capacity)))
    return Table("", ("Overlay", "LUT", "FF", "BRAM18", "DSP"), rows)


def products():
    """Clocks for each further r\\*h + m of a long batch, with its input and output, and for one
    alone (origin: rtl). The [floor](glossary.md#this-project) is a formula. *Chip-clocks* are the
    clocks with a key each, times the largest share that the overlay takes of a PYNQ-Z2."""
    rows, capacity = [], boards()["pynq-z2"].capacity
    for name, record in cores().items():
        core, share = record.core, max(map(truediv, record.areas["xc7"], capacity))
        named = map(Workload.named, PRODUCTS.get(core.engine, ()))
        for workload in [OTHER_PRODUCTS[name]] if name in OTHER_PRODUCTS else named:
            one = Task(workload).label(core)
            each = one.replace("/one", "/each")
            floor = core.floor(workload.n, workload.weights)
            clocks = floor, *map(record.clocks.get, (one, each)), record.latencies.get(one)
            cells = map(count, (*clocks, share * record.clocks[each]))
            rows.append(
                (f"`{name}`", workload.name or f"{workload.n}:{workload.weights[0]}", *cells)
            )
    headings = "Overlay", "Workload", "Floor", "One key", "A key each", "Alone", "Chip-clocks"
    return Table("", headings, rows)


def the_shells_area():
    """One unit's [AXI shell](axi-shell.md) with the bridge that all units share, from
    `benchmarks/axi_shell.py` (origin: yosys)."""
    rows = [(bits, *map(count, each[:3])) for bits, each in SHELL_AREAS.items()]
    return Table("", ("`bus_bits`", "LUT", "FF", "BRAM18"), rows)


def whole_labels(record):
    """Each set that the overlay runs whole, and the labels of its two operations."""
    for workload in map(Workload.named, [*STANDARD, *kem.PARAMETER_SETS]):
        tasks = [Task(workload, kind) for kind in rated_kinds(workload)[1:]]
        labels = [task.label(record.core) for task in tasks if not task.limit(record.core)]
        if labels and all(map(is_whole, labels)):
            yield workload.name, labels


def pair(figures):
    return " / ".join(map(count, figures))


def whole_operations():
    """Clocks to encrypt / decrypt 32 bytes, or to encapsulate / decapsulate, with hashing and
    packing on the chip (origin: rtl). SVES is in libntru's dialect. Papers usually quote the
    clocks of one alone."""
    rows = [
        (f"`{name}`", of, pair(map(each.clocks.get, labels)), pair(map(each.latencies.get, labels)))
        for name, each in cores().items()
        for of, labels in whole_labels(each)
    ]
    return Table("", ("Overlay", "Set", "Each further one", "One alone"), rows)


def shipped_bitstreams():
    """The [open flow's](open-flow.md) builds for a PYNQ-Z2, with the AXI shell (origin: nextpnr).
    A rate is the build's own clock over the clocks above, for EES743EP1 or a KEM overlay's set,
    without the host's work or any wait for memory. Every other projection assumes its clock."""
    rows, records = [], cores()
    for name, mhz in clocks_mhz(boards()["pynq-z2"]).items():
        if name not in records:  # It waits for `make measured-points`.
            continue
        manifest, record = read_table(OVERLAYS / "pynq-z2" / f"{name}.json"), records[name]
        whole = dict(whole_labels(record))
        product = [Task(Workload.named(HEADLINE)).label(record.core)]
        labels = whole.get(HEADLINE) or next(iter(whole.values()), product)
        rates = pair(round(mhz * 1e6 / record.clocks[label], -1) for label in labels)
        used = (count(manifest["report"][key]) for key in ("lut", "ff", "bram18"))
        clocks = f"{mhz:.1f}", f"{manifest['estimated_mhz']:.1f}"
        rows.append((f"`{name}`", *clocks, *used, rates if whole else f"{rates} products"))
    headings = "Overlay", "MHz", "Estimate", "LUT sites", "FF", "BRAM18", "Projected a second"
    return Table("", headings, rows)


def beside_the_papers():
    """Products a second with one key, as [the papers](explore.md#beside-the-papers) give them for
    much older chips, and as multiples of that for each board's best measured design (projected).
    `ntru-accel explore --papers` adds the designs, their limits and their origins."""
    table = explore.projections()
    papers, ratios = [], {}
    for cells in (dict(zip(table.headings, row, strict=True)) for row in table.rows):
        if cells["Workload"]:
            papers.append((cells["Workload"], cells["Design"], cells["Op/s"]))
        else:
            ratios.setdefault(cells["Device"], []).append(cells["Ratio"])
    rows = [(*paper, *own) for paper, *own in zip(papers, *ratios.values(), strict=True)]
    return Table("", ("Workload", "Paper", "Published", *ratios), rows)


def errors_of_the_models():
    """The largest errors of [`explore`'s models](explore.md#the-models) on the shipped
    measurements, against rtl and yosys. Only area is fitted, so only its points are held out."""
    rows, records = [], _sweep_files.read(_sweep_files.SHIPPED)
    for held_out, kind in enumerate(("fitted", "held out")):
        chosen = [record for record in records if record.held_out == held_out]
        columns = zip(*(row for record in chosen for _, row in errors(record)), strict=True)
        rows.append((f"{len(chosen)} {kind}", *(f"{max(map(abs, x)):.1%}" for x in columns)))
    return Table("", ("Points", "LUT", "FF", "BRAM18", "DSP", "Clocks", "Latency"), rows)


DERIVED = {
    "Area": area,
    "The shell's area": the_shells_area,
    "Products": products,
    "Whole operations": whole_operations,
    "Shipped bitstreams": shipped_bitstreams,
    "Beside the papers": beside_the_papers,
    "Errors of the models": errors_of_the_models,
}


def derived_parts():
    """A function's docstring is its table's method."""
    for heading, function in DERIVED.items():
        yield f"### {heading}"
        yield "\n".join(map(str.strip, function.__doc__.splitlines()))
        yield str(function())


def shown_rows(path, heading, figure):
    headings, rule, *rows = figure["table"].strip().splitlines()
    if not (shown := [row for row in rows if re.search(figure.get("show", ""), row)]):
        sys.exit(f"{path}: `show` picks no row of [{heading}]")
    return "\n".join([headings, rule, *shown])


def saved_parts(path):
    figures = stored(path)
    opening = f"## {figures.pop('title', path.stem)}", figures.pop("method", "").strip()
    figures = {heading: figure for heading, figure in figures.items() if "table" in figure}
    yield from opening if figures else ()
    source, only_named = None, []
    for heading, figure in figures.items():
        if missing := [key for key in ("origin", "method", "command") if not figure.get(key)]:
            sys.exit(f"{path}: [{heading}] needs its {' and '.join(missing)}")
        if figure.get("show") is False:
            only_named.append(f"*{heading}*")
            continue
        machine = figure.get("machine") and f", on {figure['machine']}"
        earlier, source = source, f"`{figure['command']}`{machine or ''}"
        origin = f"Origin: {figure['origin']}, from {source if source != earlier else 'the same'}."
        yield from (f"### {heading}", f"{figure['method'].strip()}\n{origin}")
        yield shown_rows(path, heading, figure)
    if only_named:
        yield f"[{path.name}](../benchmarks/results/{path.name}) also has {'; '.join(only_named)}."


def page():
    order = {name: place for place, name in enumerate(FIRST)}
    paths = sorted(RESULTS.glob("*.toml"), key=lambda p: (order.get(p.stem, len(order)), p.stem))
    parts = [OPENING, *derived_parts(), *(part for path in paths for part in saved_parts(path))]
    return "\n\n".join(filter(None, parts)) + "\n"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", type=Path, metavar="PAGE", help="only fail if PAGE is stale")
    checked = parser.parse_args().check
    warnings.simplefilter("ignore")  # Another test notices outdated measurements.
    if not checked:
        write_text(PAGE, page())
    elif changes := [*unified_diff(checked.read_text().splitlines(), page().splitlines())]:
        sys.exit("\n".join([*changes, f"{checked} is stale: run `make figures`"]))


if __name__ == "__main__":
    main()
