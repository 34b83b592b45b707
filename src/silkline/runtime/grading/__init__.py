"""The topic, the link model, and the priorities that they give."""
