"""What the studies share: workloads, seeded operations for them, and an engine's rating."""

from .rating import clocks_with_wider_bus, limit, rate, rated_kind
from .samples import Sample, check, kinds_of, sample, scheme_samples, seeded
from .workload import DEFAULT_WORKLOAD, WORKLOADS, Workload, kem_workload, parse_workload

__all__ = [
    "DEFAULT_WORKLOAD",
    "WORKLOADS",
    "Sample",
    "Workload",
    "check",
    "clocks_with_wider_bus",
    "kem_workload",
    "kinds_of",
    "limit",
    "parse_workload",
    "rate",
    "rated_kind",
    "sample",
    "scheme_samples",
    "seeded",
]
