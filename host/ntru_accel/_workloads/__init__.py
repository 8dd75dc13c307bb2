"""What the studies share: workloads, seeded operations for them, and an engine's rating."""

# ruff: noqa: F401
# mypy: implicit-reexport
from .rating import clocks_with_wider_bus, limit, rate, rated_kind
from .samples import Sample, check, kinds_of, sample, scheme_samples, seeded
from .workload import DEFAULT_WORKLOAD, WORKLOADS, Workload, kem_workload, parse_workload
