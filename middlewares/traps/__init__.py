"""Detects crawler traps, and holds their links back."""
