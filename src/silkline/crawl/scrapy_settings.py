"""The Scrapy settings and component order of the focused spider. Other spiders are unaffected."""

import sys
from typing import Any

from scrapy.settings import BaseSettings, default_settings

DEFAULT_CAPACITY = 64
"""The maximum number of requests in flight, unless `--capacity` or CONCURRENT_REQUESTS sets it."""


# Requests pass down this list, and responses back up it. Scrapy's own keep their usual order numbers.
_DOWNLOADER_MIDDLEWARES = {
    "silkline.middlewares.failures.FailureMiddleware": 100,
    "silkline.middlewares.politeness.robots.RobotsMiddleware": 200,
    "silkline.middlewares.redirects.RedirectMiddleware": 300,
    "silkline.middlewares.login.LoginMiddleware": 340,
    "silkline.middlewares.challenges.ChallengeMiddleware": 360,
    "silkline.middlewares.conditional.ConditionalMiddleware": 490,
    "silkline.middlewares.headers.HeaderMiddleware": 500,
    "scrapy.downloadermiddlewares.retry.RetryMiddleware": 550,  # for the user's requests, like Scrapy's redirects
    "silkline.middlewares.body.BodyMiddleware": 590,
    "scrapy.downloadermiddlewares.redirect.RedirectMiddleware": 600,
    "silkline.middlewares.login.LoginRedirectMiddleware": 610,
    "silkline.middlewares.politeness.robots.MissingRobotsMiddleware": 840,
    "scrapy.downloadermiddlewares.stats.DownloaderStats": 850,
    "scrapy.downloadermiddlewares.httpcache.HttpCacheMiddleware": 900,
    # These come after any of the user's, so they act on the request as it is really sent.
    "silkline.middlewares.politeness.connections.ConnectionMiddleware": 9000,
    "silkline.middlewares.headers.CredentialMiddleware": 9010,
    "silkline.middlewares.cookies.CookieMiddleware": 9020,
    "silkline.middlewares.proxy.ProxyMiddleware": 9030,
    "silkline.middlewares.address_guard.AddressGuardMiddleware": 9040,
    "silkline.middlewares.politeness.pace.PaceMiddleware": 9050,
}
# A callback's output passes up this list. These three turn what the spider has read into a page.
READING_MIDDLEWARES = {
    "silkline.middlewares.spider_output.PageMiddleware": 1900,
    "silkline.middlewares.politeness.robots.SitemapMiddleware": 1980,
    "silkline.middlewares.rendering.middleware.RenderingMiddleware": 1990,
}
_SPIDER_MIDDLEWARES = {
    "silkline.middlewares.spider_output.OutputMiddleware": -1,
    "scrapy.spidermiddlewares.start.StartSpiderMiddleware": 25,
    "scrapy.spidermiddlewares.httperror.HttpErrorMiddleware": 50,
    "scrapy.spidermiddlewares.referer.RefererMiddleware": 700,
    "scrapy.spidermiddlewares.depth.DepthMiddleware": 900,
    **READING_MIDDLEWARES,
}
ITEM_PIPELINES = {
    "silkline.pipelines.page_pipeline.EntryPipeline": -1,
    "silkline.pipelines.page_pipeline.EditPipeline": 1700,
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
    "CONCURRENT_ITEMS": 1,  # so that a page comes after the items of its callback
    "WARN_ON_GENERATOR_RETURN_VALUE": False,
}
_DEFAULTS = {
    "CONCURRENT_REQUESTS": DEFAULT_CAPACITY,
    "LOG_FORMATTER": "silkline.fetching.component_errors.PageLogFormatter",
    "REMOTE_CONTROL_ENABLED": False,
    "TELNETCONSOLE_ENABLED": False,
}


def install_components(settings: BaseSettings) -> None:
    """Replace Scrapy's scheduler, middlewares, pipelines and download handlers with silkline's."""
    # Below the user's, which project_settings.py reports and then overrides. `scrapy shell` leaves it no chance to.
    priority = "cmdline" if sys.argv[1:2] == ["shell"] else "command"
    for name, value in REQUIRED_SETTINGS.items():
        settings.set(name, value, priority)
    for name, value in _DEFAULTS.items():
        settings.set(name, value, "addon")
    # Without the error of Scrapy's own handler, which is never raised here and takes half a second to import.
    retried = [each for each in default_settings.RETRY_EXCEPTIONS if ".handlers.http11." not in str(each)]
    settings.set("RETRY_EXCEPTIONS", retried, "command")
    settings.set("FEED_EXPORTERS_BASE", {**settings["FEED_EXPORTERS_BASE"], "csv": _CSV_EXPORTER}, "spider")
