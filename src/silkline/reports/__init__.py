"""The state of a crawl as plain records, for the commands, `silkline.Crawl` and the dashboard."""
