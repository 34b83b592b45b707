"""Feeds damaged input to each of silkline's own parsers: `python -m tests.fuzz [--seconds N] [TARGET]...`."""
