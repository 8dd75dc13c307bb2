"""The open flow for Zynq-7000: from Verilog to a .bit, and from a .bit back to its logic."""
