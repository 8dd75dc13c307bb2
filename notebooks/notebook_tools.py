"""What the notebooks share: finding a board, tables, and the look of the plots."""

import platform

import matplotlib.pyplot as plt
import numpy as np
from IPython.display import Markdown

import ntru_accel as na
from ntru_accel.explore import Table

BLUE, ORANGE, GREEN, GREY, INK = "#2a6fb0", "#e0782a", "#2f9e77", "#aab2bb", "#22282e"

IS_ZYNQ_7000 = platform.machine() == "armv7l"

plt.rcParams.update(
    {
        "figure.dpi": 100,
        "figure.facecolor": "white",
        "axes.prop_cycle": plt.cycler(color=[BLUE, ORANGE, GREEN, GREY]),
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.titlelocation": "left",
        "axes.titlesize": 10,
        "axes.titleweight": "bold",
        "axes.axisbelow": True,
        "grid.color": "#e6e9ec",
        "legend.frameon": False,
    }
)


def open_device(*overlays):
    """Open a board that can load all of these overlays, or else the emulator, with the first."""
    for target in ("pynq", "xrt"):
        board = None
        try:
            board = na.open(target, overlays[-1])
            for overlay in reversed(overlays[:-1]):
                board.load(overlay)
            return board
        except na.MissingTool:
            pass  # This is no such machine.
        except na.Error as error:
            print(f"Not using target {target}: {error}")
            if board is not None:
                board.close()
            if isinstance(error, na.InvalidInput):
                break  # The board is there, and lacks a build.
    return na.open("emu", overlays[0])


def random_r(rng, n, weights, batch):
    """A batch of `Sparse` for one weight, or of `ProductForm` for three."""
    factors = []
    for weight in weights:
        indices = np.argsort(rng.random((batch, n)), axis=1)[:, :weight]
        factors.append(na.Sparse(indices[:, ::2], indices[:, 1::2]))
    return factors[0] if len(factors) == 1 else na.ProductForm(*factors)


def table(headings, rows):
    """A table whose cells may hold Markdown, with a dash for each None."""
    cells = [["-" if cell is None else cell for cell in row] for row in rows]
    return Markdown(str(Table("", headings, cells)))
