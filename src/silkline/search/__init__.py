"""Query parsing, tokenisation, ranking and snippets for full-text search."""
