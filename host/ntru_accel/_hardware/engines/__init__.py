"""Each engine's settings, limits, commands, cycle model and area model."""

from ..engine import Engine
from .mac import MacEngine
from .rotor import RotorEngine
from .sparse import SparseEngine
from .sves import SvesEngine

ENGINES: dict[str, type[Engine]] = {
    engine.name: engine for engine in (SparseEngine, RotorEngine, MacEngine, SvesEngine)
}
