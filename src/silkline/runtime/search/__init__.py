"""Keeping the search index and the search server up to date, and asking them."""
