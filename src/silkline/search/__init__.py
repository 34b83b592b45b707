"""Queries, words, scores and snippets."""
