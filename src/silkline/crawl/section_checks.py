"""Checks a crawl file's `scrapy:` section: the shapes of its values, the components that it names, and spelling."""

import inspect
import logging
from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

from scrapy.settings import BaseSettings, default_settings
from scrapy.utils.misc import load_object

from silkline.crawl.scrapy_section import PATH_SETTINGS, is_local
from silkline.errors import UsageError, describe
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.messages import key_path, suggest
from silkline.rules.plugin_loader import make_importable
from silkline.rules.secrets import Secrets
from silkline.rules.values import VARIABLE, as_list
from silkline.rules.yaml_source import Location

_Spider = TypeVar("_Spider")

_COMPONENT_ORDERS = ("ADDONS", "DOWNLOADER_MIDDLEWARES", "EXTENSIONS", "ITEM_PIPELINES", "SPIDER_MIDDLEWARES")
_COMPONENTS_BY_NAME = ("FEED_EXPORTERS", "FEED_STORAGES")
_SINGLE_COMPONENTS = (
    "DEFAULT_ITEM_CLASS",
    "DOWNLOADER",
    "FEED_URI_PARAMS",
    "HTTPCACHE_POLICY",
    "HTTPCACHE_STORAGE",
    "ITEM_PROCESSOR",
    "LOG_FORMATTER",
    "REQUEST_FINGERPRINTER_CLASS",
    "SILKLINE_SPIDER",
    "STATS_CLASS",
)
_FEED_COMPONENTS = ("item_classes", "item_filter", "postprocessing", "uri_params")
_LINE_FORMATS = ("jl", "jsonl", "jsonlines")
# Scrapy reads these too, but has no default for them.
_OTHER_NAMES = (
    *(f"{kind}_{name}" for kind in ("FILES", "IMAGES") for name in ("EXPIRES", "RESULT_FIELD", "URLS_FIELD")),
    *(f"IMAGES_{name}" for name in ("MIN_HEIGHT", "MIN_WIDTH", "THUMBS")),
    "CONCURRENT_REQUESTS_PER_IP",
    "MEDIA_ALLOW_REDIRECTS",
    "SILKLINE_SPIDER",
)


def check_shapes(crawl_file: CrawlFile) -> None:
    """Raise UsageError if a value is not of the kind that its setting takes. This imports nothing."""
    for name, value in crawl_file.options.scrapy.items():
        if value is None or (isinstance(value, str) and VARIABLE.search(value)):
            continue
        if expected := _expected(name, value):
            raise _error(crawl_file, (name,), f"expected {expected}.")
        for key, inner in value.items() if isinstance(value, dict) else ():
            if inner is not None and (expected := _expected_entry(name, inner)):
                raise _error(crawl_file, (name, key), f"expected {expected}.")


def check_section(crawl_file: CrawlFile) -> None:
    """Raise UsageError if a value has the wrong shape, or a component cannot be imported."""
    check_shapes(crawl_file)
    for location, path in named_components(crawl_file):
        _load(crawl_file, location, path)


def named_components(crawl_file: CrawlFile) -> Iterator[tuple[Location, Any]]:
    """Yield the location and the import path of each component in a section whose shapes are valid."""
    for name, value in crawl_file.options.scrapy.items():
        entries = value.items() if isinstance(value, dict) else ()
        if name in _COMPONENT_ORDERS:
            yield from (((name, path), path) for path, _ in entries)
        elif name in _COMPONENTS_BY_NAME:
            yield from (((name, key), path) for key, path in entries if path)
        elif name in _SINGLE_COMPONENTS and value:
            yield (name,), value
        elif name == "FEEDS":
            for uri, options in entries:
                for key in filter((options or {}).get, _FEED_COMPONENTS):
                    yield from (((name, uri, key), path) for path in as_list(options[key]))  # type: ignore[attr-defined]


def spider_class(crawl_file: CrawlFile, base: type[_Spider]) -> type[_Spider]:
    """Check the section, and return the subclass of `base` that its SILKLINE_SPIDER names, or else `base`."""
    check_section(crawl_file)
    if not (path := crawl_file.options.scrapy.get("SILKLINE_SPIDER")):
        return base
    named = load_object(path)
    if not (inspect.isclass(named) and issubclass(named, base)):
        raise _error(crawl_file, ("SILKLINE_SPIDER",), f'"{path}" is not a subclass of silkline.spiders.FocusedSpider.')
    return named


def check_feed_formats(crawl_file: CrawlFile, settings: BaseSettings) -> None:
    """Raise UsageError for a feed in an unknown format. Scrapy would crawl on with no feed at all."""
    if any(not str(addon).startswith("silkline.") for addon in settings.getdict("ADDONS")):
        return  # an add-on may yet add the format
    known = sorted(name for name, exporter in settings.getwithbase("FEED_EXPORTERS").items() if exporter)
    for uri, options in (crawl_file.options.scrapy.get("FEEDS") or {}).items():
        if (name := _format_of(uri, options or {})) not in known:
            hint = suggest(name, known) or f"Set format to one of {', '.join(known)}."
            raise _error(crawl_file, ("FEEDS", uri), f'"{name}" is not a feed format. {hint}')


def require_shareable_outputs(crawl_file: CrawlFile) -> None:
    """Raise UsageError if several workers on one machine would overwrite or garble each other's feeds or log."""
    section = crawl_file.options.scrapy
    settings = BaseSettings(section)
    feeds = {("FEEDS", uri): (uri, options or {}) for uri, options in (section.get("FEEDS") or {}).items()}
    if uri := section.get("FEED_URI"):
        feeds["FEED_URI", ""] = uri, {"format": section.get("FEED_FORMAT", "jsonlines")}
    for (name, key), (uri, options) in feeds.items():
        is_appended = is_local(uri) and not (options.get("overwrite") or options.get("postprocessing"))
        is_shareable = is_appended and _format_of(uri, options) in _LINE_FORMATS
        if not (is_shareable or options.get("uri_params") or section.get("FEED_URI_PARAMS")):
            raise _error(
                crawl_file,
                (name, key) if key else (name,),
                "several workers would spoil this feed. They can share a local jsonlines file without overwrite or "
                "postprocessing. Use that, one worker, or `silkline export`.",
            )
    if section.get("LOG_FILE") and settings.get("LOG_FILE_APPEND") in (False, "0", "False", "false"):
        raise _error(crawl_file, ("LOG_FILE_APPEND",), "several workers would overwrite each other's log. Remove this.")


def misspellings(crawl_file: CrawlFile) -> Iterator[str]:
    """Yield a warning for each name that is close to a Scrapy setting's. Any other name may be a plugin's."""
    known = [*filter(str.isupper, dir(default_settings)), *_OTHER_NAMES]
    for name in crawl_file.options.scrapy:
        if name not in known and (close := get_close_matches(name, known, n=1, cutoff=0.85)):
            place = crawl_file.source.place(("scrapy", name))
            yield f'{place}: Scrapy has no setting "{name}". Did you mean "{close[0]}"?'


def _format_of(uri: str, options: dict[str, Any]) -> str:
    return str(options.get("format", Path(uri).suffix[1:]))


def _expected(name: str, value: object) -> str | None:
    """Describe what the setting takes, if `value` is something else."""
    default = getattr(default_settings, name, None)
    if name in _COMPONENT_ORDERS and not isinstance(value, dict):
        return "import paths with their order numbers, such as {mine.Editor: 300}"
    if name == "FEEDS" and not isinstance(value, dict):
        return "files with their options, such as {pages.jsonl: {format: jsonlines}}"
    if isinstance(default, dict):
        return None if isinstance(value, dict) else "keys and values"
    if name == "LOG_LEVEL":
        is_level = isinstance(value, int) or str(value) in logging.getLevelNamesMapping()
        return None if is_level else "DEBUG, INFO, WARNING, ERROR or CRITICAL"
    if name in (*PATH_SETTINGS, *_SINGLE_COMPONENTS) or isinstance(default, str):
        is_text = isinstance(value, str) or (isinstance(default, str) and isinstance(value, int | float))
        return None if is_text else "text"
    if isinstance(default, list):
        return None if isinstance(value, list | str) else "a list, such as [a, b]"
    return _expected_number(name, value, default)


def _expected_number(name: str, value: object, default: object) -> str | None:
    settings = BaseSettings({name: value})
    is_flag = isinstance(default, bool) or name == "TELNETCONSOLE_ENABLED"
    try:
        if isinstance(default, int | float):
            settings.getbool(name) if is_flag else settings.getfloat(name)
    except (TypeError, ValueError):
        return "true or false" if is_flag else "a number"
    return None


def _expected_entry(name: str, value: object) -> str | None:
    if name in _COMPONENT_ORDERS and (isinstance(value, bool) or not isinstance(value, int | float)):
        return "an order number such as 300, or null to switch the component off"
    if name == "FEEDS" and not isinstance(value, dict):
        return "the feed's options, such as {format: jsonlines}"
    return None


def _load(crawl_file: CrawlFile, location: Location, path: object) -> None:
    if not isinstance(path, str) or not all(path.rpartition(".")) or ":" in path:
        raise _error(crawl_file, location, "expected an import path, such as mine.Editor for a class in mine.py.")
    make_importable(crawl_file.folder)
    try:
        component = load_object(path)
    except Exception as error:
        raise _error(crawl_file, location, f'"{path}" did not load: {describe(error)}') from None
    if not callable(component):
        raise _error(crawl_file, location, f'"{path}" is not a class.')


def _error(crawl_file: CrawlFile, location: Location, cause: str) -> UsageError:
    location = ("scrapy", *location)
    message = Secrets(crawl_file.source).redact(f"{key_path(location)}: {cause}")
    return UsageError(f"{crawl_file.source.place(location)}: {message}")
