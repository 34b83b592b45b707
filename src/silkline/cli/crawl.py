"""`silkline crawl`."""

import gc
import logging
import sys
import time
from contextlib import redirect_stdout
from pathlib import Path

from silkline.cli.helper_processes import parent_gone, running_helpers
from silkline.cli.output import print_json
from silkline.cli.progress import ConsoleLogHandler, ProgressDisplay
from silkline.cli.summary import Summary
from silkline.crawl.assembly import CrawlParts
from silkline.crawl.scrapy_settings import DEFAULT_CAPACITY
from silkline.errors import SilklineError
from silkline.middlewares.rendering.installation import require_browser
from silkline.rules.crawl_file import CrawlFile


def run_crawl(path: Path, *, workers: int, capacity: int, watch: bool, verbose: bool, as_json: bool) -> None:
    """Run a crawl, and print its summary."""
    with redirect_stdout(sys.stderr):  # keep plugins' output out of stdout
        summary = crawl(CrawlFile(path), workers=workers, capacity=capacity, watch=watch, verbose=verbose)
    if as_json:
        print_json(summary.record())
    summary.print()
    if summary.no_seed_answered:
        raise SilklineError("No seed could be fetched.")
    summary.print_next_steps()


def run_helper(path: Path, *, capacity: int, verbose: bool) -> None:
    """Run one of the extra worker processes of `--workers`. Only the first worker prints progress and a summary."""
    interrupt = parent_gone()
    _set_up_logging(verbose)
    parts = CrawlParts(CrawlFile(path), capacity, as_helper=True, interrupt=interrupt)
    if interrupt.is_set():
        parts.frontier.leave()
    else:
        _run_scrapy(parts)


def crawl(
    crawl_file: CrawlFile,
    *,
    workers: int = 1,
    capacity: int = DEFAULT_CAPACITY,
    watch: bool = False,
    verbose: bool = False,
) -> Summary:
    """Run a crawl and return its summary. Call this only once per process: Twisted's reactor cannot restart."""
    began = time.monotonic()
    _set_up_logging(verbose)
    require_browser(crawl_file)
    parts = CrawlParts(crawl_file, capacity, watch=watch)
    arguments = ["--capacity", str(capacity), *(["--verbose"] if verbose else []), str(crawl_file.path.absolute())]
    try:
        with ProgressDisplay(parts).shown(), running_helpers(workers - 1, arguments, parts.shutdown.interrupt):
            _run_scrapy(parts)
        return Summary(parts, time.monotonic() - began)
    finally:
        parts.store.close()


def _run_scrapy(parts: CrawlParts) -> None:
    from scrapy.crawler import AsyncCrawlerProcess
    from scrapy.settings import Settings

    from silkline.spiders.focused import FocusedSpider

    settings = Settings({"EXTENSIONS_BASE": {}, "LOG_INSTALL_ROOT_HANDLER": False, "LOG_VERSIONS": []})
    settings.setmodule("silkline.settings")
    settings.set("CONCURRENT_REQUESTS", parts.frontier.me.capacity)
    process = AsyncCrawlerProcess(settings)
    logging.getLogger("scrapy").setLevel(logging.ERROR)  # it has just set DEBUG, which costs a record for each page
    running = process.crawl(FocusedSpider, parts=parts)
    gc.freeze()  # objects made by imports are never freed
    process.start()
    if running.done() and not running.cancelled():
        running.result()
    if parts.shutdown.error:
        parts.shutdown.interrupt.set()
        raise (
            parts.shutdown.error
            if isinstance(parts.shutdown.error, SilklineError)
            else SilklineError("The crawl failed.")
        )


def _set_up_logging(verbose: bool) -> None:
    handler = ConsoleLogHandler()
    # Scrapy's info lines are about Scrapy itself, and its warnings repeat what a link's reason says.
    handler.addFilter(lambda record: record.levelno >= logging.ERROR or not record.name.startswith("scrapy"))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, format="%(message)s", force=True)
    # The scheduler logs the error that ended a crawl, which this command prints as its last line.
    logging.getLogger("silkline.schedulers.frontier_scheduler").addFilter(lambda record: record.levelno < logging.ERROR)
    logging.getLogger("silkline").setLevel(logging.DEBUG if verbose else logging.INFO)
