"""Readers for what is not HTML: PDF, DOCX, plain text and media."""
