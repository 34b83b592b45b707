"""Commits fetches, logs changes, and passes pages to sinks and the search index."""
