"""Turning seeds and edges into links, less those of traps and those that are too old."""
