"""Grades links: the topic classifier, the link model, and the priorities derived from them."""
