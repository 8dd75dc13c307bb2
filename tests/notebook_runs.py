"""Runs notebooks. As a script, it refreshes the outputs of those named, or of all."""

import base64
import io
import shutil
import sys
import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from PIL import Image

from support import ROOT

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
PRELUDE = Path(__file__).with_name("notebook_prelude.py")


def executed(path):
    notebook = nbformat.read(path, as_version=4)
    options = [f"--IPKernelApp.exec_files={PRELUDE}"]
    client = NotebookClient(notebook, timeout=600, record_timing=False, extra_arguments=options)
    return client.execute(cwd=path.parent)


def outputs_of(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def with_palette(png):
    """A plot has few colours, and takes a third of the bytes this way."""
    image = Image.open(io.BytesIO(base64.b64decode(png))).convert("RGB")
    file = io.BytesIO()
    image.quantize(256, Image.Quantize.MAXCOVERAGE).save(file, "PNG", optimize=True)
    return base64.b64encode(file.getvalue()).decode()


def refresh(path):
    with tempfile.TemporaryDirectory() as scratch:  # For the files that a notebook writes.
        folder = shutil.copytree(path.parent, Path(scratch, "notebooks"))
        notebook = executed(folder / path.name)
    notebook.metadata.language_info = {"name": "python"}
    for output in outputs_of(notebook):
        if "image/png" in output.get("data", {}):
            output.data["image/png"] = with_palette(output.data["image/png"])
    nbformat.write(notebook, path)
    print(f"{path.name}: {path.stat().st_size:,} bytes")


if __name__ == "__main__":
    for path in map(Path, sys.argv[1:] or NOTEBOOKS):
        refresh(path)
