"""Imports access logs, and reports on sessions, paths and queries."""
