"""`ntru-accel profile`: the area and the clocks of each stage of an overlay."""

from .measuring import profile
from .report import Profile

__all__ = ["Profile", "profile"]
