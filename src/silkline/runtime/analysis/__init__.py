"""Work on a stored crawl: ranking it, importing access logs, and recommending pages."""
