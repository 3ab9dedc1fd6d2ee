"""Runs real clusters for the end-to-end tests and the benchmarks."""
