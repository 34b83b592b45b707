"""The Scrapy settings and component order of the focused spider. Other spiders are unaffected."""

from typing import Any

from scrapy.settings import BaseSettings

DEFAULT_CAPACITY = 64
"""The maximum number of requests in flight, unless `--capacity` or CONCURRENT_REQUESTS sets it."""


# Requests pass down this list, and responses back up it.
_DOWNLOADER_MIDDLEWARES = {
    "silkline.middlewares.failures.FailureMiddleware": 100,
    "silkline.middlewares.politeness.robots.RobotsMiddleware": 200,
    "silkline.middlewares.redirects.RedirectMiddleware": 300,
    "silkline.middlewares.login.LoginMiddleware": 340,
    "silkline.middlewares.challenges.ChallengeMiddleware": 360,
    "silkline.middlewares.headers.HeaderMiddleware": 400,
    "silkline.middlewares.conditional.ConditionalMiddleware": 500,
    "silkline.middlewares.body.BodyMiddleware": 590,
    "silkline.middlewares.cookies.CookieMiddleware": 700,
    "silkline.middlewares.proxy.ProxyMiddleware": 750,
    "silkline.middlewares.address_guard.AddressGuardMiddleware": 960,
    "silkline.middlewares.politeness.pace.PaceMiddleware": 970,
}
# The spider's output passes up this list.
_SPIDER_MIDDLEWARES = {
    "silkline.middlewares.politeness.robots.SitemapMiddleware": 1980,
    "silkline.middlewares.rendering.middleware.RenderingMiddleware": 1990,
}
ITEM_PIPELINES = {
    "silkline.pipelines.storing.change_detection.UnchangedPipeline": 1700,
    "silkline.pipelines.topic.TopicPipeline": 1750,
    "silkline.pipelines.dedup.stage_pipelines.ExactPipeline": 1810,
    "silkline.pipelines.dedup.stage_pipelines.NearPipeline": 1820,
    "silkline.pipelines.dedup.stage_pipelines.PartialPipeline": 1830,
    "silkline.pipelines.storing.sinks.SinkPipeline": 1900,
    "silkline.pipelines.storing.completion.CompletionPipeline": 2000,
}
_HANDLER = "silkline.fetching.http_handler.HttpHandler"
_CSV_EXPORTER = "silkline.export.csv_feed.SafeCsvExporter"

REQUIRED_SETTINGS: dict[str, Any] = {
    "SCHEDULER": "silkline.schedulers.frontier_scheduler.FrontierScheduler",
    # Scrapy's own middlewares would retry, redirect and filter without the link store's knowledge.
    "DOWNLOADER_MIDDLEWARES_BASE": _DOWNLOADER_MIDDLEWARES,
    "SPIDER_MIDDLEWARES_BASE": _SPIDER_MIDDLEWARES,
    "ITEM_PIPELINES_BASE": ITEM_PIPELINES,
    "DOWNLOAD_HANDLERS_BASE": {"http": _HANDLER, "https": _HANDLER},
    "DOWNLOAD_HANDLERS": {},
    # Sites are paced when links are leased, and the number of leases bounds memory.
    "AUTOTHROTTLE_ENABLED": False,
    "CONCURRENT_REQUESTS_PER_DOMAIN": 1_000_000,
    "DOWNLOAD_DELAY": 0,
    "DOWNLOAD_SLOTS": {},
    "SCRAPER_SLOT_MAX_ACTIVE_SIZE": 2**62,
    "CONCURRENT_ITEMS": 1,  # Scrapy starts this many tasks for each response
    "WARN_ON_GENERATOR_RETURN_VALUE": False,
}
_DEFAULTS = {
    "CONCURRENT_REQUESTS": DEFAULT_CAPACITY,
    "REMOTE_CONTROL_ENABLED": False,
    "TELNETCONSOLE_ENABLED": False,
}


def install_components(settings: BaseSettings) -> None:
    """Replace Scrapy's scheduler, middlewares, pipelines and download handlers with silkline's."""
    for name, value in REQUIRED_SETTINGS.items():
        settings.set(name, value, "command")  # below the user's, which project_settings.py reports and then overrides
    for name, value in _DEFAULTS.items():
        settings.set(name, value, "addon")
    settings.set("FEED_EXPORTERS_BASE", {**settings["FEED_EXPORTERS_BASE"], "csv": _CSV_EXPORTER}, "spider")
