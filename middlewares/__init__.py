"""Scrapy downloader middlewares, one concern a file."""
