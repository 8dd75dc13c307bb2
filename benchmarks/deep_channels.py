"""Record the SVES graph's deep channels for its area model, which must work with no compiler.

python benchmarks/deep_channels.py
"""

import json

from ntru_accel import Overlay
from ntru_accel._flows import verilog
from ntru_accel._hardware.counting import DEEP_CHANNEL_WORDS
from ntru_accel._hardware.engines.sves import DEEP_CHANNELS


def deep_channels():
    """Rows and bits, from the netlist. The sparse engine's model counts the addends."""
    return {
        channel["name"]: [channel["depth"], channel["width"]]
        for channel in verilog.netlist(Overlay.load("sves-64"))["channels"]
        if channel["depth"] >= DEEP_CHANNEL_WORDS and channel["name"] != "addends"
    }


if __name__ == "__main__":
    DEEP_CHANNELS.write_text(json.dumps(deep_channels(), indent=2) + "\n")
