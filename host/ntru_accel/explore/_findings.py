"""What a sweep has found, as its tables, exports and pictures take it."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from ._points import Point, Setting


@dataclass(frozen=True, kw_only=True)
class Findings:
    setting: Setting
    points: Sequence[Point]
    candidates: Sequence[Point]  # For the front.
    front: Sequence[Point]
    best: Point | None
    allow_variable_time: bool
    once_measured: Collection[Point]  # Those whose measurement was set aside.
    set_aside: int
    shipped_set_aside: int
    notes: Sequence[str]
    versions: Mapping[str, str]

    @property
    def set_aside_in_brief(self) -> str:
        counts = {"stored": self.set_aside, "shipped": self.shipped_set_aside}
        listed = " and ".join(f"{count:,} {whose}" for whose, count in counts.items() if count)
        return listed and f"outdated points set aside: {listed}"


def versions_of(findings: Sequence[Findings]) -> dict[str, str]:
    return {tool: version for each in findings for tool, version in each.versions.items()}


def versions_text(versions: Mapping[str, str]) -> str:
    return ", ".join(f"{tool} {version}" for tool, version in versions.items())
