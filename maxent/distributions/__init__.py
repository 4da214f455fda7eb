"""Distributions from constraints: states, the dual problem, diagnosis and results."""
