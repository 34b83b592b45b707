"""All SQL. The link store is the truth about a crawl."""
