"""Parsing and extraction for fetched pages. Nothing here uses Scrapy, SQL or the clock."""
