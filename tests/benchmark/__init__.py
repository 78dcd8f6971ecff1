"""Measures the binary beside its peers. Run it with tests/benchmark/run.sh."""
