"""Turns what users pass into integer codes, real values and weights. Only this knows dtypes."""
