"""Value types and URL identity. They do no input or output."""
