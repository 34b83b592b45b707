"""`silkline changes`: lists new, changed and removed pages."""

from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from silkline.cli.arguments import existing_store
from silkline.cli.output import err, out, print_json
from silkline.errors import UsageError
from silkline.model.pages import iso_time
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.units import parse_duration
from silkline.text import printable

_COLOURS = {"+": "green", "-": "red"}


def show_changes(path: Path, *, since: str, as_json: bool) -> None:
    ago, moment = _parse_since(since)
    if not (store := existing_store(CrawlFile(path, fetching=False))):
        return
    with store.read() as transaction:
        moment = transaction.now - ago if moment is None else moment
        for change in transaction.changes.since(moment):
            if as_json:
                print_json(change._asdict() | {"at": iso_time(change.at)})
                continue
            out.print(printable(f"{iso_time(change.at)}  {change.change:8} {change.url}"), style="bold")
            for line in (change.diff or "").splitlines():
                out.print(f"    {printable(line)}", style=_COLOURS.get(line[:1]))
        counts = ", ".join(f"{count:,} {change}" for change, count in transaction.changes.counts(moment).items())
    if not as_json:
        err.print(f"Since {iso_time(max(moment, 0))}: {counts}.")


def _parse_since(text: str) -> tuple[float, float | None]:
    """Parse `--since` into (seconds ago, None) for a duration, or (0, timestamp) for a date."""
    with suppress(ValueError):
        return parse_duration(text), None
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        raise UsageError(f'--since "{text}" is neither a duration such as 1d, nor a time such as 2026-05-17.') from None
    return 0.0, (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
