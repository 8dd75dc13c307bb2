"""Errors, paths, tables and wiped memory: what every layer may use."""
