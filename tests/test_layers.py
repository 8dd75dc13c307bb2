"""Imports point one way, from the command line down to the ring."""

import ast
import re

import pytest

from support import ROOT

PACKAGE = ROOT / "host" / "ntru_accel"
# Lowest first. A module may import from its own layer and from those below.
LAYERS = [
    {"_errors", "_paths", "_bytes", "_files", "_display", "_threads"},
    {"_packed", "_randomness"},
    {"_ring"},
    {"_overlay", "_wire", "_boards"},
    {"_flows"},
    {"_native", "_native_hashes"},
    {"_devices"},
    {"_pipeline"},
    {"sves", "kem", "textbook"},
    {"explore", "_bench", "_key_files"},
    {"_cli", "__init__", "__main__"},
]
LEVELS = {name: level for level, names in enumerate(LAYERS) for name in names}
SOURCES = [path.relative_to(PACKAGE) for path in sorted(PACKAGE.rglob("*.py"))]


def imported_parts(source):
    """The top-level modules of the package that a file imports, wherever it does so."""
    for node in ast.walk(ast.parse((PACKAGE / source).read_text())):
        if isinstance(node, ast.ImportFrom) and node.level == len(source.parts):
            names = [node.module] if node.module else [alias.name for alias in node.names]
            yield from (name.partition(".")[0] for name in names)
        elif isinstance(node, ast.ImportFrom) and node.level == 0:
            assert not node.module.startswith("ntru_accel"), "imports are relative"


@pytest.mark.parametrize("source", SOURCES, ids=str)
def test_no_module_imports_from_a_layer_above(source):
    own = LEVELS[source.parts[0].removesuffix(".py")]
    above = [name for name in imported_parts(source) if LEVELS[name] > own]
    # Every output spares keys, and only the schemes know what those look like.
    assert above == (["_key_files"] if source.as_posix() == "_files/outputs.py" else [])


def test_schemes_know_no_device_by_name():
    for source in SOURCES:
        if source.parts[0] in ("sves", "kem", "textbook"):
            text = (PACKAGE / source).read_text()
            assert not re.search(r"\.target (==|!=|in) |_devices\.(cpu|cuda|simulator)", text), (
                source
            )
