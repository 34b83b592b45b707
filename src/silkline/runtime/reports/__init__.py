"""The state of a crawl as records, for the commands and the dashboard."""
