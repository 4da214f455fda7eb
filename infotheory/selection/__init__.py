"""Measures over all the columns of a raw table."""
