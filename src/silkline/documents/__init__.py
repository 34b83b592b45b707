"""Readers for PDF, DOCX, plain text and media, and conversion of stored pages to HTML and Markdown."""
