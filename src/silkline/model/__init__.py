"""Value types and URL identity, with no input or output."""
