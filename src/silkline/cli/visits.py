"""`silkline visits`: reports on visitors' sessions, paths and queries."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path

from silkline.analytics.access_logs.readership import Record, VisitReport, label_session
from silkline.cli.arguments import existing_store
from silkline.cli.output import command, counted, err, out, print_json, print_table
from silkline.errors import UsageError
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.units import format_duration

_DEFAULT_LIMIT = 10
_MAX_STEPS_SHOWN = 4


def show_visits(
    path: Path, *, sessions: bool, seeds: bool, labels: Sequence[str], limit: int | None, as_json: bool
) -> None:
    if any("=" not in each for each in labels):
        raise UsageError("--label takes SESSION=LABEL. `silkline visits --sessions` lists the sessions' ids.")
    if not (store := existing_store(CrawlFile(path, fetching=False))) and not labels:
        return
    for each in labels:
        label_session(store, *each.split("=", 1))
    assert store
    with closing(store):
        readership = VisitReport(store)
    if not (sessions or seeds):
        summary = readership.summary(limit or _DEFAULT_LIMIT)
        print_json(summary) if as_json else _print_summary(summary, path)
        return
    records = islice(readership.sessions() if sessions else readership.unknown_urls(), limit)
    if sessions and not as_json:
        _print_sessions("", records)
        return
    for record in records:
        print_json(record) if as_json else out.print(record["url"])


def _print_summary(found: Record, path: Path) -> None:
    if found["sessions"]:
        totals = ", ".join(counted(found[f"{noun}s"], noun) for noun in ("session", "visitor", "view"))
        out.print(f"{totals}, from {found['first']} to {found['last']}.")
    else:
        err.print(f"There is no session yet. Run: {command('import-log', path, 'access.log --site URL')}")
    rows = ([page["sessions"], page["url"], _likeliest_next(page)] for page in found["pages"])
    _print("Most read", ["sessions", "url", "likely next click"], rows)
    _print("Frequent paths", ["sessions", "path"], ([each["sessions"], _path(each["urls"])] for each in found["paths"]))
    for title, name in (("Top queries", "queries"), ("Fruitless queries", "fruitless_queries")):
        _print_records(title, ["searches", "hits", "clicks", "query"], found[name])
    _print_sessions(f"Unusual sessions ({found['unusual_count']:,})", found["unusual"])
    _print_records("Classes of sessions", ["sessions", "labelled", "label"], found["classes"])
    if len(found["classes"]) == 1:
        err.print("The classifier needs sessions with two different labels.")
    title = f"Visited, and unknown to the crawl ({found['seed_count']:,}). --seeds lists them for a seed file"
    _print_records(title, ["sessions", "url"], found["seeds"])


def _print_sessions(title: str, sessions: Iterable[Record]) -> None:
    def row(session: Record) -> list[object]:
        label = f"{session['label']} ({session['chance']:.0%})" if session["chance"] else session["label"]
        path = _path(session["urls"][:_MAX_STEPS_SHOWN]) + " > ..." * (len(session["urls"]) > _MAX_STEPS_SHOWN)
        lasted, why = format_duration(session["seconds"]), ", ".join(session["unusual"])
        return [session["id"], session["began"], session["views"], lasted, label, why, path]

    _print(title, ["id", "began", "views", "lasted", "label", "unusual", "path"], map(row, sessions))


def _print_records(title: str, keys: Sequence[str], records: Iterable[Record]) -> None:
    _print(title, keys, ([record[key] for key in keys] for record in records))


def _print(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    if rows := list(rows):
        if title:
            out.print(f"\n{title}", style="bold")
        print_table(out, rows, header)


def _likeliest_next(page: Record) -> str:
    return "".join(f"{_shorten(page['url'], each['url'])} ({each['chance']:.0%})" for each in page["next"][:1])


def _path(urls: Sequence[str]) -> str:
    return " > ".join([urls[0], *map(_shorten, urls, urls[1:])])


def _shorten(previous: str, url: str) -> str:
    """Strip the origin from `url` if `previous` has the same one."""
    origin = "/".join(previous.split("/")[:3])
    return url.removeprefix(origin) if url.startswith(origin + "/") else url
