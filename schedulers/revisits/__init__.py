"""Plans each page's next visit from its change rate."""
