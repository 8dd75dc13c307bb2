"""Operations, their operands and parameter sets, and the host's code for them."""
