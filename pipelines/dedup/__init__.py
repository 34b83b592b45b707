"""Finds exact, near and partial duplicates."""
