"""Turns a response into a page and its links."""
