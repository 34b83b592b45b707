"""Grades links: the topic classifier, the link model, and the priorities that they give."""
