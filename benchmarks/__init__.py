"""Times the library beside its peers. Run `python -m benchmarks --help`."""
