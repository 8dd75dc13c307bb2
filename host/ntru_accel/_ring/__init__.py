"""Arithmetic in Z_q[x] / (x^N - 1): operands, checked requests and the NumPy model."""
