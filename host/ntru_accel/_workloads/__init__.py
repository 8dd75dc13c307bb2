"""What the studies share: workloads, seeded operations for them, and an engine's rating."""

# ruff: noqa: F401
# mypy: implicit-reexport
from .rating import (
    OPERATIONS,
    clocks_with_wider_bus,
    kind_named,
    latency,
    limit,
    rate,
    rated_kinds,
    runs_whole,
)
from .samples import Sample, check, kinds_of, sample, scheme_samples, seeded
from .workload import DEFAULT_WORKLOAD, WORKLOADS, Workload, parse_workload, reading_of
