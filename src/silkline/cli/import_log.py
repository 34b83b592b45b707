"""`silkline import-log`: imports a site's access logs."""

from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path

from silkline.analytics.access_logs.demand import update_demand
from silkline.analytics.access_logs.log_files import DamagedLog, read_log
from silkline.analytics.access_logs.log_import import LogImport
from silkline.analytics.access_logs.page_views import SkipReason
from silkline.cli.output import command, counted, err, print_json
from silkline.crawl.storage import find_store, needs_migration, open_store
from silkline.errors import SilklineError, UsageError
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.seeds import url_argument
from silkline.stores.store import Store

_LEFT_OUT = {
    SkipReason.ROBOTS: "by robots",
    SkipReason.ASSETS: "for page assets",
    SkipReason.NO_PAGE: "that showed no page",
    SkipReason.OTHER_SITES: "for other sites",
    SkipReason.BAD: "that could not be read",
}
_COOKIE_HINT = "Import it again with another --cookie NAME, or with --cookie '' to use none."


def import_logs(path: Path, logs: Sequence[Path], *, site: str | None, cookie: str | None, as_json: bool) -> None:
    crawl_file, url, problems = CrawlFile(path, fetching=False), url_argument(site) if site else None, []
    if bool(logs) != bool(url) or (cookie is not None and not logs):
        raise UsageError("Give the logs together with --site, such as: access.log --site https://example.com")
    for log in logs:
        _check(log)
    unmatched_logs: list[Path] = []
    with closing(store_for_import(crawl_file)) as store:
        store.database.use_small_cache()
        for log in logs:
            assert url
            log_import = LogImport(store, url, cookie)
            log_import.read(log)
            problems += [log_import.problem] if log_import.problem else []
            if as_json:
                print_json({"file": str(log), **log_import.counts})
            else:
                err.print(f"{log}: {_format_counts(log_import.counts)}")
            if cookie and log_import.counts["views"] and not log_import.counts["with_cookie"]:
                err.print(f'No page view in {log} has the cookie "{cookie}".')
            if warning := log_import.cookies.warning():
                err.print(f"The cookie taken from {log} {warning}. {_COOKIE_HINT}")
            unmatched_logs += [log] if log_import.has_known_url is False else []
        pages = update_demand(store)
    if pages:
        for log in unmatched_logs:
            err.print(f"The crawl knows none of the first pages in {log}. Is --site spelt as its URLs are?")
        err.print(f"Search and revisits now go by the visits and clicks of {counted(pages, 'stored page')}.")
    else:
        hint = " If the site has been crawled, is --site spelt as the crawl's URLs are?" if logs else ""
        err.print(f"No stored page has a visit or a click.{hint}")
    err.print(f"To see what was read: {command('visits', path)}")
    if problems:
        raise SilklineError("\n".join(problems))


def store_for_import(crawl_file: CrawlFile) -> Store:
    """Open the crawl's store, creating it if necessary.

    A crawl that still needs `migrate` is refused, because migration replaces the salt of the visitor ids.
    """
    if store := find_store(crawl_file):
        if not needs_migration(crawl_file, store):
            return store
        store.close()
    return open_store(crawl_file)


def _check(log: Path) -> None:
    """Check the log's format, so that a wrong file is refused before any is imported.

    Pipes are skipped, because they can be read only once.
    """
    if not log.is_fifo():
        with suppress(DamagedLog):
            any(request for _, request in read_log(log))


def _format_counts(counts: Mapping[str, int]) -> str:
    left_out = ", ".join(f"{counts[reason]:,} {words}" for reason, words in _LEFT_OUT.items() if counts[reason])
    read = f"{counted(counts['lines'], 'line')}, {counted(counts['views'], 'page view')}, {counts['new']:,} new."
    read += f" A cookie names the visitor in {counts['with_cookie']:,}." if counts["with_cookie"] else ""
    return f"{read} Left out: {left_out}." if left_out else read
