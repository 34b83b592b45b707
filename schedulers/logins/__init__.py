"""Repeats the logins of a project's own spider in each process that takes over its queue."""
