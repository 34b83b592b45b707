"""Builds the parts of a crawl, puts them in order, and applies edits of the crawl file."""
