"""Only `_files` writes, renames or removes anything in a user's folders."""

import ast

import pytest

from support import ROOT

PACKAGE = ROOT / "host" / "ntru_accel"

# Methods of paths, arrays, figures and tables.
METHODS = {
    *("write_text", "write_bytes", "touch", "unlink", "rmdir", "rename", "chmod"),
    *("symlink_to", "hardlink_to", "tofile", "savefig"),
}
FUNCTIONS = {
    "os": {"remove", "unlink", "rename", "replace", "truncate", "link", "symlink", "removedirs"},
    "shutil": {"copy", "copy2", "copyfile", "copytree", "move", "rmtree", "make_archive"},
    "np": {"save", "savez", "savez_compressed", "savetxt", "memmap"},
}
OPENERS = {"open", "fdopen", "FileIO", "ZipFile"}
WRITING_FLAGS = ("O_WRONLY", "O_RDWR", "O_CREAT", "O_TRUNC", "O_APPEND")

# These stand alone in a generated project, or are the writer itself.
EXEMPT_PLACES = (
    "_files/",
    "_tools/runner.py",
    "_tools/system.py",
    "_flows/vitis/flow/",
    "_flows/vitis/templates/",
)
# The functions that write somewhere else than in a user's folders, or in another way.
EXEMPT = {
    "in the cache or a temporary folder": [
        "_tools/cache.py: _filled",
        "_tools/cache.py: _rebuild",
        "_flows/design.py: write_design",
        "_flows/lowering/__init__.py: _compile",
        "_flows/shipped_builds.py: unpacked",
        "_flows/synthesis.py: run_yosys",
        "_flows/verilator.py: _compile",
        "_flows/verilator.py: _verilate",
        "_flows/verilog.py: write_graph",
        "_flows/xc7/toolchain.py: _download",
        "_flows/xc7/toolchain.py: _fetch",
        "_flows/xc7/wiring.py: _tabulate",
        "_targets/bits/program.py: program_of",
    ],
    "in PYNQ's own cache": [
        "_targets/pynq_library.py: _put_back",
        "_targets/pynq_library.py: no_cached_metadata",
    ],
    "to memory or the null device": [
        "_cli/bench.py: run",
        "_cli/console.py: _silence",
        "_profile/report.py: _repr_html_",
    ],
    "through that savefig": ["_cli/explore.py: _export"],
    "by adding one whole line to a sweep file": ["explore/_sweep_files.py: append"],
}


def is_writing_mode(argument):
    if isinstance(argument, ast.Constant) and isinstance(argument.value, str):
        return set(argument.value) <= set("rwaxbt+") and bool(set(argument.value) & set("wax+"))
    return any(flag in ast.unparse(argument) for flag in WRITING_FLAGS)


def writes(node):
    if isinstance(node, ast.ImportFrom):
        return any(alias.name in FUNCTIONS.get(node.module, ()) for alias in node.names)
    if not isinstance(node, ast.Call):
        return False
    owner, _, name = ast.unparse(node.func).rpartition(".")
    if name in OPENERS:
        arguments = (*node.args, *(keyword.value for keyword in node.keywords))
        return any(is_writing_mode(part) for each in arguments for part in ast.walk(each))
    if owner and name == "replace" and len(node.args) == 1 and not node.keywords:
        return True  # A path's. That of a string takes two arguments.
    return bool(owner) and (name in METHODS or name in FUNCTIONS.get(owner, ()))


def writers(source):
    """The names of the top-level functions and the methods that write."""
    for statement in ast.parse(source).body:
        for part in statement.body if isinstance(statement, ast.ClassDef) else [statement]:
            if any(map(writes, ast.walk(part))):
                yield getattr(part, "name", "the module")


def test_nothing_else_writes():
    found = {
        f"{name}: {function}"
        for path in PACKAGE.rglob("*.py")
        if not (name := path.relative_to(PACKAGE).as_posix()).startswith(EXEMPT_PLACES)
        for function in writers(path.read_text())
    }
    assert found == {function for group in EXEMPT.values() for function in group}


@pytest.mark.parametrize(
    "line",
    [
        "path.write_text(text)",
        "open(path, 'w')",
        "path.open(mode='ab' if more else 'r+b')",
        "os.open(path, os.O_WRONLY)",
        "scratch.replace(path)",
        "shutil.copyfile(source, path)",
        "from shutil import rmtree",
        "np.save(path, array)",
        "plot().savefig(path)",
    ],
)
def test_a_planted_write_is_found(line):
    assert list(writers(f"class Report:\n def save(self):\n  {line}")) == ["save"]
