"""Helpers that tests in several folders, and the benchmarks, share."""
