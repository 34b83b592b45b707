"""Analysis of a stored crawl and of its visitors."""
