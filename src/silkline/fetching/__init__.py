"""The download handler, sub-requests, and what all Scrapy components share."""
