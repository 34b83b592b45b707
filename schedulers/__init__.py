"""Scrapy schedulers."""
