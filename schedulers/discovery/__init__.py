"""Turns seeds and the edges of fetched pages into queued or rejected links."""
