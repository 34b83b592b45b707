"""Choosing what to fetch next."""
