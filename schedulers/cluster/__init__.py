"""Tracks which workers are alive, and which sites each one owns."""
