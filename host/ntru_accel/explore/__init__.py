"""What area buys what throughput: sweeps of design points for a workload and a board."""

from .._support.tables import Table
from .._workloads import WORKLOADS, Workload
from ._points import Point
from ._projections import projections
from ._stored import read
from ._sweep import Sweep, sweep

__all__ = ["WORKLOADS", "Point", "Sweep", "Table", "Workload", "projections", "read", "sweep"]
