"""Weights for the rows of a table that match known means and margins."""
