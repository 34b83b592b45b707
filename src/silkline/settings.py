"""Scrapy's project settings, for `silkline crawl` and for `scrapy crawl` in the checkout."""

import sys

BOT_NAME = "silkline"
ADDONS = {"silkline.addons.FocusedCrawl": 0}
ASYNCIO_EVENT_LOOP = None if sys.platform == "win32" else "uvloop.Loop"
LOG_LEVEL = "INFO"
