"""From a response's bytes to a page and its edges."""
