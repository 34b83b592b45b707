"""Related pages, and recommendations for a visitor."""
