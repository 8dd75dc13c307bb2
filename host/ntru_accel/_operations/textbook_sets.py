"""The papers' parameter sets. docs/textbook.md says where each weight comes from."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeAlias

TERNARY = "ternary"
ONE_PLUS_3F = "1+3F"
KEY_FORMS = (TERNARY, ONE_PLUS_3F)

Shape: TypeAlias = "tuple[tuple[int, int], ...]"
"""How many +1s and -1s each factor has. Three factors: product form."""


@dataclass(frozen=True)
class ParameterSet:
    name: str
    n: int
    q: int
    df: tuple[int, ...]
    dg: int
    r: Shape
    form: str
    """The key form of the paper that uses this set."""

    def secret_shape(self, form: str) -> Shape:
        """That of F, or of a ternary f, whose one further +1 makes f(1) invertible."""
        *others, last = self.df
        return (*((d, d) for d in others), (last + (form == TERNARY), last))


# fmt: off
SETS = {parameters.name: parameters for parameters in (
    #            name                   n     q  df         dg   r
    ParameterSet("NTRU167",           167,  128, (60,),      20, ((18, 18),),   TERNARY),
    ParameterSet("NTRU251",           251,  128, (36,),      36, ((36, 36),),   TERNARY),
    ParameterSet("NTRU347",           347,  128, (36,),      36, ((36, 36),),   TERNARY),
    ParameterSet("NTRU401",           401, 2048, (113,),    133, ((51, 50),),   TERNARY),
    ParameterSet("NTRU503",           503,  256, (215,),     72, ((55, 55),),   TERNARY),
    ParameterSet("NTRU1171",         1171, 2048, (106,),    390, ((106, 106),), ONE_PLUS_3F),
    ParameterSet("NTRU1171-product", 1171, 2048, (5, 5, 5), 390, ((5, 5),) * 3, ONE_PLUS_3F),
)}
# fmt: on

PARAMETER_SETS = tuple(SETS)
