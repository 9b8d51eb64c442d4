"""Timings of svmlab against its peers. Run `python -m benchmarks --help`."""
