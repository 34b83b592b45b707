"""`silkline duplicates`: lists duplicate clusters and mirror sites."""

from pathlib import Path

from silkline.cli.arguments import existing_store
from silkline.cli.output import counted, out, print_json, print_table
from silkline.model.fingerprints import Duplicate
from silkline.model.links import State
from silkline.model.urls import site_name
from silkline.pipelines.dedup.duplicate_groups import Mirror, clusters_of, mirrors_of
from silkline.rules.crawl_file import CrawlFile
from silkline.text import printable

_MAX_CLUSTERS, _MAX_COPIES = 20, 10


def show_duplicates(path: Path, *, as_json: bool) -> None:
    if not (store := existing_store(CrawlFile(path, fetching=False))):
        return
    with store.read() as transaction:
        duplicates = transaction.reports.duplicates()
        pages = {site.key: site.counts[State.STORED] for site in transaction.sites.in_use()}
    clusters, mirrors = clusters_of(duplicates), mirrors_of(duplicates, pages)
    if as_json:
        _print_records(clusters, mirrors)
        return
    out.print(
        f"{counted(len(duplicates), 'duplicate')} in {counted(len(clusters), 'cluster')}, "
        f"among {counted(sum(pages.values()), 'page')}.",
        style="bold",
    )
    if mirrors:
        out.print()
        rows = ([*map(site_name, mirror.sites), mirror.pages, f"{mirror.share:.0%}"] for mirror in mirrors)
        print_table(out, rows, ["site", "mirrors", "pages in both", "of the smaller"])
    for original, copies in list(clusters.items())[:_MAX_CLUSTERS]:
        out.print(f"\n{printable(original)}", style="bold")
        print_table(out, (_row(copy, original) for copy in copies[:_MAX_COPIES]))
        if len(copies) > _MAX_COPIES:
            out.print(f"  and {len(copies) - _MAX_COPIES:,} more")
    if len(clusters) > _MAX_CLUSTERS:
        out.print(f"\nThese are the {_MAX_CLUSTERS} largest clusters; --json lists all.")


def _print_records(clusters: dict[str, list[Duplicate]], mirrors: list[Mirror]) -> None:
    for sites, pages, share in mirrors:
        print_json({"type": "mirror", "sites": list(map(site_name, sites)), "pages": pages, "share": round(share, 3)})
    for original, copies in clusters.items():
        listed = [{"url": c.id, "duplicate_of": c.original, "kind": c.kind, "score": c.score} for c in copies]
        print_json({"type": "cluster", "url": original, "duplicates": listed})


def _row(copy: Duplicate, root: str) -> list[str]:
    return [f"  {copy.kind}", f"{copy.score:.2f}", copy.id, "" if copy.original == root else f"of {copy.original}"]
