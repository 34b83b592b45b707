"""Scrapy's project settings, for `silkline crawl` and for `scrapy crawl` in the checkout."""

import sys

BOT_NAME = "silkline"
SPIDER_MODULES = ["silkline.spiders"]
ASYNCIO_EVENT_LOOP = None if sys.platform == "win32" else "uvloop.Loop"
LOG_LEVEL = "INFO"
