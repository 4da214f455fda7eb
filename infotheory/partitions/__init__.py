"""Data in partitions: map each to a small summary, and merge the summaries. Dask does the rest."""
