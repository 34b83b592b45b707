"""The formats that stored pages are exported in."""
