"""A pickled key names its classes by module. Importing this lets those of release 0.1.0 load."""

import sys

from . import operands, product, textbook_sets
from .kem import key_formats
from .kem import parameters as kem_parameters
from .sves import parameters as sves_parameters

sys.modules.update(
    {
        "ntru_accel._ring.operands": operands,
        "ntru_accel._ring.product": product,
        "ntru_accel.kem._parameters": kem_parameters,
        "ntru_accel.kem._scheme": key_formats,
        "ntru_accel.sves._parameters": sves_parameters,
        "ntru_accel.textbook._parameters": textbook_sets,
    }
)
