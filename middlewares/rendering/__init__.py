"""Renders pages in Chromium when scripts produce their content."""
