"""A focused-crawler framework on Scrapy."""

__version__ = "0.1.0"
