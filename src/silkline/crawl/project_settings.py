"""Combines a project's settings, the crawl file's `scrapy:` section and the settings that silkline requires."""

import logging
from pathlib import Path

from scrapy import Spider, signals
from scrapy.addons import AddonManager
from scrapy.crawler import Crawler
from scrapy.settings import SETTINGS_PRIORITIES, Settings

from silkline.crawl.ignored_settings import COMPONENT_SETTINGS, describe_ignored, required_components
from silkline.crawl.scrapy_section import apply_section
from silkline.crawl.scrapy_settings import REQUIRED_SETTINGS
from silkline.crawl.section_checks import check_feed_formats, check_section, misspellings
from silkline.errors import UsageError
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.secrets import Secrets

logger = logging.getLogger(__name__)

_ABOVE_ALL = max(SETTINGS_PRIORITIES.values()) + 1


def configure_crawler(crawler: Crawler, crawl_file: CrawlFile) -> None:
    """Apply the crawl file's `scrapy:` section, and have the required settings enforced once all others are set.

    Raises UsageError if the section is invalid. A second call does nothing.
    """
    if isinstance(crawler.addons, _EnforcingAddonManager) or crawler.settings.frozen:
        return
    if crawl_file.options.scrapy:
        Secrets(crawl_file.source).hide_in_logs()  # Scrapy logs the settings, and components log their own
    check_section(crawl_file)
    apply_section(crawler.settings, crawl_file)
    check_feed_formats(crawl_file, crawler.settings)
    if crawl_file.options.scrapy.get("LOG_FILE") and (log_file := crawler.settings["LOG_FILE"]):
        _create_log(Path(log_file), crawl_file)
    crawler.addons = _EnforcingAddonManager(crawler, crawl_file)


def settings_for(crawl_file: CrawlFile, spider: type[Spider]) -> Settings:
    """Return the settings of a crawl outside any Scrapy project, as they are before add-ons run."""
    settings = Settings()
    settings.setmodule("silkline.settings")
    spider.update_settings(settings)
    apply_section(settings, crawl_file)
    check_feed_formats(crawl_file, settings)
    return settings


def start_up_warnings(settings: Settings, spider: object, crawl_file: CrawlFile) -> list[str]:
    """Return a warning for each misspelt setting, and one for everything that will have no effect."""
    ignored = describe_ignored(settings, spider, crawl_file)
    return [*misspellings(crawl_file), *([ignored] if ignored else [])]


def _create_log(path: Path, crawl_file: CrawlFile) -> None:
    """Create the log file with its folders, which Scrapy does for a feed but not for its log."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.open("a").close()
    except OSError as error:
        place = crawl_file.source.place(("scrapy", "LOG_FILE"))
        raise UsageError(f"{place}: scrapy.LOG_FILE: {path} cannot be written: {error.strerror}.") from None


class _EnforcingAddonManager(AddonManager):
    """Loads the add-ons, then notes which settings will have no effect and puts the required ones in place.

    Add-ons are the last to change settings. An add-on of our own could be displaced by a later value of ADDONS.
    """

    def __init__(self, crawler: Crawler, crawl_file: CrawlFile) -> None:
        super().__init__(crawler)
        self._crawl_file = crawl_file
        self._warnings: list[str] = []
        crawler.signals.connect(self._warn, signals.spider_opened)  # by then LOG_FILE is open

    def load_settings(self, settings: Settings) -> None:
        super().load_settings(settings)
        self._warnings = start_up_warnings(settings, self.crawler.spider, self._crawl_file)
        for name in COMPONENT_SETTINGS:
            for key in required_components(settings, name):
                del settings[name][key]
        for name, value in REQUIRED_SETTINGS.items():
            settings.set(name, value, _ABOVE_ALL)

    def _warn(self) -> None:
        for warning in self._warnings:
            logger.warning("%s", warning)
