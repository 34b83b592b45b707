"""The `silkline` command."""
