"""`silkline related`, `silkline recommend` and `silkline import-ratings`."""

from collections.abc import Sequence
from pathlib import Path
from sys import intern

from silkline.analytics.recommendations.blend import DEFAULT, METHODS
from silkline.analytics.recommendations.numbered_pages import NumberedPages
from silkline.analytics.recommendations.ratings_file import read_ratings
from silkline.analytics.recommendations.recommender import Recommender, Record, check_choices
from silkline.cli.arguments import existing_store
from silkline.cli.import_log import store_for_import
from silkline.cli.output import counted, err, out, print_json, print_table
from silkline.errors import NotStored, UsageError
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.seeds import url_argument
from silkline.stores.rating_table import Rating

_MAX_RATINGS = 2_000_000


def show_related(
    path: Path, texts: Sequence[str], *, method: str | None, by: str | None, limit: int, as_json: bool
) -> None:
    """List related pages for each URL. URLs that are not stored are reported last, so the others still print."""
    urls, missing = {url.href: url for url in map(url_argument, texts)}, []
    if not (recommender := _recommender(path, method, by)):
        return
    for href, url in urls.items():
        try:
            records = recommender.for_liked([url], method=method or DEFAULT, by=by, limit=limit)
        except NotStored as error:
            missing.append(str(error))
            continue
        if len(urls) > 1 and not as_json:
            out.print(f"\n{href}", style="bold")
        _print([{"for": href, **record} for record in records], href, as_json=as_json)
    if missing:
        raise NotStored("\n".join(missing))


def show_recommended(
    path: Path,
    visitor: str | None,
    liked: Sequence[str],
    *,
    method: str | None,
    by: str | None,
    limit: int,
    as_json: bool,
) -> None:
    urls, method = list(map(url_argument, liked)), method or DEFAULT
    if not (recommender := _recommender(path, method, by)):
        return
    if visitor is None:
        _print(recommender.for_liked(urls, method=method, by=by, limit=limit), "these pages", as_json=as_json)
    else:
        _print(recommender.for_visitor(visitor, method=method, by=by, limit=limit), "this visitor", as_json=as_json)


def show_evaluation(path: Path, *, method: str | None, by: str | None, limit: int, as_json: bool) -> None:
    """Compare the recommendation methods on held-out data."""
    if not (recommender := _recommender(path, method, by)):
        return
    names = list(dict.fromkeys([method, "popular"] if method else METHODS))
    records = sorted(recommender.evaluate(names, by=by, limit=limit), key=lambda record: -record["recommend"])
    if as_json:
        for record in records:
            print_json(record)
        return
    tasks, first = ["related", "recommend"], records[0]
    rows = (
        [each["method"], *("" if each[task] is None else f"{each[task]:.3f}" for task in tasks)] for each in records
    )
    print_table(out, rows, ["method", *tasks])
    err.print(
        f"The share of held-out {first['by']} that were among {counted(limit, 'suggestion')}, in "
        f"{counted(first['related_trials'], 'trial')} from one page and {first['recommend_trials']:,} from several."
    )


def store_ratings(path: Path, files: Sequence[Path], *, replace: bool, as_json: bool) -> None:
    """Import ratings. All files are read before anything is stored."""
    crawl_file, by_name = CrawlFile(path, fetching=False), dict[tuple[str, int], float]()
    for file in files:
        for visitor, url, value in read_ratings(file):
            by_name[intern(visitor), url.key] = value
            if len(by_name) > _MAX_RATINGS:
                raise UsageError(f"{file}: one import takes {_MAX_RATINGS:,} ratings at most.")
    store = store_for_import(crawl_file)
    with store.read() as transaction:
        by_id = {(transaction.usage.visitor_id(name), key): value for (name, key), value in by_name.items()}

    def save() -> None:
        with store.write(exclusive=True) as transaction:
            if replace:
                transaction.ratings.clear()
            transaction.ratings.save(Rating(*cell, value) for cell, value in by_id.items())

    store.with_retries(save)
    numbered_pages, visitors = NumberedPages(store), len({visitor for visitor, _ in by_id})
    not_stored = sum(numbered_pages.number(key) is None for _, key in by_id)
    if as_json:
        print_json({"ratings": len(by_id), "visitors": visitors, "not_stored": not_stored})
        return
    out.print(f"Imported {counted(len(by_id), 'rating')} by {counted(visitors, 'visitor')}.")
    if not_stored:
        out.print(f"{counted(not_stored, 'rating')} will count once the crawl has stored the page.")


def _recommender(path: Path, method: str | None, by: str | None) -> Recommender | None:
    check_choices(method, by)
    store = existing_store(CrawlFile(path, fetching=False))
    return Recommender(store) if store else None


def _print(records: Sequence[Record], subject: str, *, as_json: bool) -> None:
    if not records:
        err.print(f"There is nothing to suggest for {subject}.")
    elif as_json:
        for record in records:
            print_json(record)
    else:
        column = "rating" if "rating" in records[0] else "score"
        rows = ([f"{record[column]:.3f}", record["url"], record["title"]] for record in records)
        print_table(out, rows, [column, "url", "title"])
