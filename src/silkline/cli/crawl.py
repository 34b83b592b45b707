"""`silkline crawl`."""

import gc
import logging
import sys
import threading
import time
from contextlib import redirect_stdout
from pathlib import Path

from scrapy.crawler import AsyncCrawlerProcess
from scrapy.settings import SETTINGS_PRIORITIES, Settings, default_settings
from scrapy.utils.log import install_scrapy_root_handler
from scrapy.utils.reactor import install_reactor, is_reactor_installed

from silkline.cli.helper_processes import crawl_file_from_parent, parent_gone, running_helpers
from silkline.cli.output import print_json
from silkline.cli.progress import ConsoleLogHandler, ProgressDisplay
from silkline.cli.summary import Summary
from silkline.crawl.assembly import CrawlParts
from silkline.crawl.project_settings import configure_crawler, settings_for
from silkline.crawl.section_checks import require_shareable_outputs, spider_class
from silkline.errors import SilklineError
from silkline.fetching.component import UNLIMITED_CAPACITY
from silkline.middlewares.rendering.installation import require_browser
from silkline.rules.crawl_file import CrawlFile
from silkline.settings import ASYNCIO_EVENT_LOOP
from silkline.spiders.focused import FocusedSpider

logger = logging.getLogger(__name__)


def run_crawl(path: Path, *, workers: int, capacity: int | None, watch: bool, verbose: bool, as_json: bool) -> None:
    """Run a crawl, and print its summary."""
    with redirect_stdout(sys.stderr):  # keep plugins' output out of stdout
        summary = crawl(CrawlFile(path), workers=workers, capacity=capacity, watch=watch, verbose=verbose)
    if as_json:
        print_json(summary.run.record())
    summary.print()
    summary.require_a_seed()
    summary.print_next_steps()


def run_helper(path: Path, *, workers: int, capacity: int, verbose: bool) -> None:
    """Run one of the extra worker processes of `--workers`. Only the first worker prints progress and a summary."""
    crawl_file, interrupt = crawl_file_from_parent(path), parent_gone()
    _set_up_logging(verbose)
    parts = CrawlParts(crawl_file, capacity, as_helper=True, workers=workers, interrupt=interrupt)
    if interrupt.is_set():
        parts.frontier.leave()
    else:
        logging.getLogger(configure_crawler.__module__).setLevel(logging.ERROR)  # the first worker gives these warnings
        _run_scrapy(parts)


def crawl(
    crawl_file: CrawlFile,
    *,
    workers: int = 1,
    capacity: int | None = None,
    watch: bool = False,
    verbose: bool = False,
    interrupt: threading.Event | None = None,
) -> Summary:
    """Run a crawl and return its summary. Call this only once per process: Twisted's reactor cannot restart."""
    began = time.monotonic()
    _set_up_logging(verbose)
    require_browser(crawl_file)
    settings = settings_for(crawl_file, _load_spider(crawl_file))
    capacity = capacity or settings.getint("CONCURRENT_REQUESTS") or UNLIMITED_CAPACITY
    if workers > 1:
        require_shareable_outputs(crawl_file)
    parts = CrawlParts(crawl_file, capacity, watch=watch, workers=workers, interrupt=interrupt)
    options = ["--workers", str(workers), "--capacity", str(capacity), *(["--verbose"] if verbose else [])]
    try:
        with (
            ProgressDisplay(parts).shown(),
            running_helpers(workers - 1, options, crawl_file, parts.shutdown.interrupt),
        ):
            _run_scrapy(parts)
        return Summary(parts, time.monotonic() - began)
    finally:
        parts.store.close()


def _load_spider(crawl_file: CrawlFile) -> type[FocusedSpider]:
    """Check the `scrapy:` section, and return the spider to run."""
    if crawl_file.options.scrapy and not is_reactor_installed():
        # A user's module that imports Twisted's reactor would otherwise install the wrong one.
        install_reactor(default_settings.TWISTED_REACTOR, ASYNCIO_EVENT_LOOP)
    return spider_class(crawl_file, FocusedSpider)


def _run_scrapy(parts: CrawlParts) -> None:
    has_section = bool(parts.crawl_file.options.scrapy)
    settings = Settings({"SILKLINE_CLI": True, "LOG_INSTALL_ROOT_HANDLER": False, "LOG_VERSIONS": []})
    settings.setmodule("silkline.settings")
    settings.set("CONCURRENT_REQUESTS", parts.frontier.me.capacity, "cmdline")
    if not has_section:
        settings.set("EXTENSIONS_BASE", {})  # for speed
    process = AsyncCrawlerProcess(settings)
    crawler = process.create_crawler(_load_spider(parts.crawl_file))
    configure_crawler(crawler, parts.crawl_file)
    _set_up_scrapy_logging(crawler.settings, has_section=has_section)
    running = process.crawl(crawler, _silkline_parts=parts)
    gc.freeze()  # objects made by imports are never freed
    process.start()
    if running.done() and not running.cancelled() and (error := running.exception()):
        parts.shutdown.interrupt.set()
        if isinstance(error, SilklineError):
            raise error
        logger.error("A Scrapy component raised an error:", exc_info=error)  # logged, so that secrets are redacted
        raise SilklineError("The crawl could not start.")
    if parts.shutdown.error:
        parts.shutdown.interrupt.set()
        raise (
            parts.shutdown.error
            if isinstance(parts.shutdown.error, SilklineError)
            else SilklineError("The crawl failed.")
        )


def _set_up_logging(verbose: bool) -> None:
    handler = ConsoleLogHandler()
    handler.addFilter(lambda record: record.levelno >= logging.WARNING or record.name.startswith("silkline"))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, format="%(message)s", force=True)
    # The scheduler logs the error that ended a crawl, which this command prints as its last line.
    for scheduler in ("frontier_scheduler", "lease_scheduler"):
        logging.getLogger(f"silkline.schedulers.{scheduler}").addFilter(lambda record: record.levelno < logging.ERROR)
    logging.getLogger("psycopg").setLevel(logging.ERROR)  # it warns of lost connections, which are retried
    logging.getLogger("silkline").setLevel(logging.DEBUG if verbose else logging.INFO)


def _set_up_scrapy_logging(settings: Settings, *, has_section: bool) -> None:
    """Show what Scrapy and the user's components warn of. Any LOG_ setting of the user's asks for Scrapy's own log."""
    names = (name for name in settings if name.startswith("LOG_") and name != "LOG_FORMATTER")
    if any(settings.getpriority(name) == SETTINGS_PRIORITIES["spider"] for name in names):
        if not settings["LOG_FILE"]:
            logging.root.handlers.clear()  # or each line would be shown twice
        install_scrapy_root_handler(settings)
    else:
        # Scrapy has just set DEBUG, which costs a record for each page.
        # Without components of the user's, its warnings repeat what a link's reason says.
        logging.getLogger("scrapy").setLevel(logging.WARNING if has_section else logging.ERROR)
