"""What area buys what throughput: sweeps of design points for a workload and a board."""

from .._support.tables import Table
from .._workloads import OPERATIONS, WORKLOADS, Workload
from ._comparison import Comparison, compare
from ._points import Point
from ._projections import projections
from ._stored import known_areas as known_areas  # For `ntru-accel build`; it is not public.
from ._stored import read
from ._sweep import Sweep, sweep

__all__ = [
    "OPERATIONS",
    "WORKLOADS",
    "Comparison",
    "Point",
    "Sweep",
    "Table",
    "Workload",
    "compare",
    "projections",
    "read",
    "sweep",
]
