"""Renders pages in Chromium where scripts make their content."""
