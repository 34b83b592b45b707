"""The state of a crawl as plain records, for the commands and the dashboard."""
