"""The back ends: processors, simulators and boards."""
