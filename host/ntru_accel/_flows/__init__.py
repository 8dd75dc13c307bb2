"""Flows turn an overlay description into an emulator, Verilog or a report."""
