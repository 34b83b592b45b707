"""The link store and the search indexes. All SQL is here, and the link store is a crawl's source of truth."""
