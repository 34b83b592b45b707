"""`silkline import-log`."""

from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path

from silkline.analytics.access_logs.demand import update_demand
from silkline.analytics.access_logs.log_files import DamagedLog, read_log
from silkline.analytics.access_logs.log_import import LogImport
from silkline.analytics.access_logs.page_views import SkipReason
from silkline.cli.arguments import url_argument
from silkline.cli.output import command, counted, err, print_json
from silkline.crawl.storage import find_store, is_left_behind, open_store
from silkline.errors import SilklineError, UsageError
from silkline.rules.crawl_file import CrawlFile
from silkline.stores.store import Store

_LEFT_OUT = {
    SkipReason.ROBOTS: "by robots",
    SkipReason.ASSETS: "for page assets",
    SkipReason.NO_PAGE: "that showed no page",
    SkipReason.OTHER_SITES: "for other sites",
    SkipReason.BAD: "that could not be read",
}
_OTHER_COOKIE = "Import it again with another --cookie NAME, or with --cookie '' to use none."


def import_logs(path: Path, logs: Sequence[Path], *, site: str | None, cookie: str | None, as_json: bool) -> None:
    crawl_file, url, problems = CrawlFile(path, fetching=False), url_argument(site) if site else None, []
    if bool(logs) != bool(url) or (cookie is not None and not logs):
        raise UsageError("Give the logs together with --site, such as: access.log --site https://example.com")
    for log in logs:
        _check(log)
    strange: list[Path] = []
    with closing(store_for_import(crawl_file)) as store:
        store.database.expect_one_pass()
        for log in logs:
            assert url
            importing = LogImport(store, url, cookie)
            importing.read(log)
            problems += [importing.problem] if importing.problem else []
            if as_json:
                print_json({"file": str(log), **importing.counts})
            else:
                err.print(f"{log}: {_in_words(importing.counts)}")
            if cookie and importing.counts["views"] and not importing.counts["with_cookie"]:
                err.print(f'No page view in {log} has the cookie "{cookie}".')
            if doubt := importing.cookies.warning():
                err.print(f"The cookie taken from {log} {doubt}. {_OTHER_COOKIE}")
            strange += [log] if importing.has_known_url is False else []
        pages = update_demand(store)
    if pages:
        for log in strange:
            err.print(f"The crawl knows none of the first pages in {log}. Is --site spelt as its URLs are?")
        err.print(f"Search and revisits now go by the visits and clicks of {counted(pages, 'stored page')}.")
    else:
        hint = " If the site has been crawled, is --site spelt as the crawl's URLs are?" if logs else ""
        err.print(f"No stored page has a visit or a click.{hint}")
    err.print(f"To see what was read: {command('visits', path)}")
    if problems:
        raise SilklineError("\n".join(problems))


def store_for_import(crawl_file: CrawlFile) -> Store:
    """Made if need be. A crawl that waits for `migrate` is refused, since that replaces the visitors' salt."""
    if store := find_store(crawl_file):
        if not is_left_behind(crawl_file, store):
            return store
        store.close()
    return open_store(crawl_file)


def _check(log: Path) -> None:
    """So that one wrong file among several is refused before any is imported. A pipe can be read only once."""
    if not log.is_fifo():
        with suppress(DamagedLog):
            any(request for _, request in read_log(log))


def _in_words(counts: Mapping[str, int]) -> str:
    left_out = ", ".join(f"{counts[reason]:,} {words}" for reason, words in _LEFT_OUT.items() if counts[reason])
    read = f"{counted(counts['lines'], 'line')}, {counted(counts['views'], 'page view')}, {counts['new']:,} new."
    read += f" A cookie names the visitor in {counts['with_cookie']:,}." if counts["with_cookie"] else ""
    return f"{read} Left out: {left_out}." if left_out else read
