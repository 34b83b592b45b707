"""Applies a crawl file's `scrapy:` section to Scrapy's settings."""

import re
from pathlib import Path
from typing import Any

from scrapy.addons import AddonManager
from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings, default_settings

from silkline.rules.crawl_file import CrawlFile
from silkline.rules.plugin_loader import make_importable

PROCESS_SETTINGS = frozenset(
    {
        "ASYNCIO_EVENT_LOOP",
        "COMMANDS_MODULE",
        "FORCE_CRAWLER_PROCESS",
        "LOG_INSTALL_ROOT_HANDLER",
        "LOG_STDOUT",
        "LOG_VERSIONS",
        "REACTOR_THREADPOOL_MAXSIZE",
        "SILKLINE_CONFIG",
        "SPIDER_LOADER_CLASS",
        "SPIDER_LOADER_WARN_ONLY",
        "SPIDER_MODULES",
        "TWISTED_REACTOR",
        "TWISTED_REACTOR_ENABLED",
    }
)
"""Settings that Scrapy has used before a spider reads its crawl file. The section cannot change them."""

PATH_SETTINGS = ("FEED_TEMPDIR", "FEED_URI", "FILES_STORE", "HTTPCACHE_DIR", "IMAGES_STORE", "JOBDIR", "LOG_FILE")
_URI = re.compile(r"[A-Za-z][\w+.-]+://|stdout:|file:")


def apply_section(settings: BaseSettings, crawl_file: CrawlFile) -> None:
    """Set the section's values above the project's and the spider's, and below the command line's.

    A dict setting of Scrapy's is merged with the value that it has.
    """
    section = crawl_file.options.scrapy
    if not section:
        return
    make_importable(crawl_file.folder)
    for name, value in _with_absolute_paths(section, crawl_file.folder).items():
        if name == "FEEDS" and settings.getpriority(name) == SETTINGS_PRIORITIES["cmdline"] and settings[name]:
            settings.set(name, (value or {}) | settings.getdict(name), "cmdline")  # -o adds a feed, as in a project
        elif isinstance(getattr(default_settings, name, None), dict):
            settings.set(name, settings.getdict(name) | (value or {}), "spider")
        elif name not in PROCESS_SETTINGS:
            settings.set(name, value, "spider")
    if section.get("HTTPCACHE_ENABLED"):  # Scrapy's default is under the working folder
        settings.set("HTTPCACHE_DIR", str(crawl_file.data_folder / "httpcache"), "command")
    if section.get("ADDONS"):
        AddonManager.load_pre_crawler_settings(settings)


def is_local(uri: str) -> bool:
    """Return whether a feed's URI is a file on this machine."""
    return not _URI.match(uri) or uri.startswith("file:")


def _with_absolute_paths(section: dict[str, Any], folder: Path) -> dict[str, Any]:
    def absolute(text: str) -> str:
        return text if _URI.match(text) else str(folder / Path(text).expanduser())

    paths = {name: absolute(section[name]) for name in PATH_SETTINGS if section.get(name)}
    feeds = {absolute(uri): options or {} for uri, options in (section.get("FEEDS") or {}).items()}
    return section | paths | ({"FEEDS": feeds} if feeds else {})
