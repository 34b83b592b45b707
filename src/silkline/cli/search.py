"""`silkline search`: searches the stored pages."""

import re
import time
from collections.abc import Sequence
from contextlib import closing
from difflib import get_close_matches
from pathlib import Path

from rich.text import Text

from silkline.cli.arguments import existing_store
from silkline.cli.output import counted, err, out, print_json
from silkline.errors import UsageError
from silkline.reports.searching import search_page
from silkline.rules.crawl_file import CrawlFile
from silkline.search.results import Hit, Results
from silkline.text import printable

_MIN_REPORTED_BACKLOG = 2000  # unindexed pages
_PROGRESS_INTERVAL_SECONDS = 5.0
_MAX_DUPLICATES = 3
_OPTIONS = ("--explain", "--json", "--limit", "--page")
_UNQUOTED_EXCLUSION = re.compile(r"-\w+( \w+)+")


def query_of(arguments: Sequence[str]) -> str:
    """Join the arguments into a query, and reject misspelt options.

    Unknown options arrive as arguments, because a leading minus marks an excluded word.
    """
    for argument in arguments:
        if argument.startswith("--") and (meant := get_close_matches(argument, _OPTIONS, n=1, cutoff=0.8)):
            raise UsageError(f"There is no option {printable(argument)}. Did you mean {meant[0]}?")
    # Restore the quotes that the shell strips from -"press release".
    return " ".join(
        f'-"{each[1:]}"' if len(arguments) > 1 and _UNQUOTED_EXCLUSION.fullmatch(each) else each for each in arguments
    )


def show_hits(path: Path, text: str, *, limit: int, page: int, explain: bool, as_json: bool) -> None:
    crawl_file, offset = CrawlFile(path, fetching=False), (page - 1) * limit
    if not (store := existing_store(crawl_file)):
        return
    with closing(store):
        results = search_page(crawl_file, store, text, limit=limit, page=page, on_indexing=_IndexingProgress())
    for position, hit in enumerate(results.hits, offset + 1):
        if as_json:
            print_json(hit.record(with_parts=explain))
        else:
            _print_hit(position, hit, explain=explain)
    if not as_json:
        out.file.flush()
        err.print(_summary(results, offset, page))


class _IndexingProgress:
    """A callback that periodically reports progress while a large indexing backlog is cleared."""

    def __init__(self) -> None:
        self._next_at = 0.0

    def __call__(self, left: int) -> None:
        if left >= _MIN_REPORTED_BACKLOG and time.monotonic() >= self._next_at:
            self._next_at = time.monotonic() + _PROGRESS_INTERVAL_SECONDS
            err.print(f"Bringing the search index up to date: up to {counted(left, 'page')} to go.")


def _print_hit(position: int, hit: Hit, *, explain: bool) -> None:
    kind = hit.content_type if "html" not in hit.content_type else None
    notes = ", ".join(filter(None, [hit.date, kind, *hit.labels]))
    lines = [Text.assemble((printable(hit.url), "cyan"), (f"  {printable(notes)}" if notes else "", "dim"))]
    if hit.snippet.text:
        pieces = ((printable(piece), "bold yellow" if is_match else "") for piece, is_match in hit.snippet.pieces())
        lines.append(Text.assemble(*pieces))
    if hit.duplicates:
        more = len(hit.duplicates) - _MAX_DUPLICATES
        named = ", ".join(hit.duplicates[:_MAX_DUPLICATES]) + (f" and {more:,} more" if more > 0 else "")
        lines.append(Text(printable(f"Also at {named}"), "dim"))
    if explain:
        parts = " ".join(f"{'-+'[part > 0]} {name} {abs(part):.2f}" for name, part in hit.parts.items() if part)
        lines.append(Text(f"score {hit.score:.2f} = {parts.removeprefix('+ ')}", "dim"))
    out.print(Text(printable(f"{position}. {hit.title or hit.url}"), "bold"))
    for line in lines:
        for row in line.wrap(out, max(out.width - 3, 20)) if out.is_terminal and line is not lines[0] else [line]:
            out.print(Text("   ") + row)
    out.print()


def _summary(results: Results, offset: int, page: int) -> str:
    if not results.total:
        return "No page matches. Every word must be on the page, whole; OR between two lets either do."
    end, total = offset + len(results.hits), counted(results.total, "result")
    if not results.hits:
        bound = f", of which the best {results.reachable:,} can be listed" if results.reachable < results.total else ""
        return f"--page {page} is past the end: {total}{bound}."
    if len(results.hits) == results.total:
        return f"{total}."
    return f"{offset + 1:,} to {end:,} of {total}." + (f" For more: --page {page + 1}" * (end < results.reachable))
