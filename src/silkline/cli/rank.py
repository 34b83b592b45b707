"""`silkline rank`: PageRank, HITS and SimRank over the crawl's link graph."""

from collections.abc import Iterable, Mapping
from contextlib import closing
from io import TextIOWrapper
from pathlib import Path
from typing import Any

import numpy as np

from silkline.analytics.access_logs.demand import update_demand
from silkline.analytics.link_analysis.crawl_ranking import RankedPages
from silkline.analytics.link_analysis.graph_export import write_edge_list, write_graphml
from silkline.analytics.link_analysis.hits import ROOT_SET, hits_around, without_menus
from silkline.analytics.link_analysis.simrank import simrank
from silkline.cli.arguments import existing_store
from silkline.cli.output import counted, err, out, print_json, print_table
from silkline.cli.output_file import is_crawl_owned, open_output
from silkline.errors import SilklineError, UsageError
from silkline.model.link_graph import Scores, best_first
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.seeds import url_argument

_GRAPH_SUFFIXES = (".graphml", ".csv", ".tsv")


def rank_pages(path: Path, *, topical: bool, export: Path | None, limit: int, as_json: bool) -> None:
    """Compute and store PageRank, optionally export the graph, and list the top pages."""
    crawl_file = CrawlFile(path, fetching=False)
    if topical and not crawl_file.options.topic:
        raise UsageError(f"--topical needs a topic, and {path} has none.")
    if export and export.suffix.lower() not in _GRAPH_SUFFIXES:
        raise UsageError(f"The name {export} must end in .graphml, or for an edge list in .csv or .tsv.")
    if export and is_crawl_owned(export, crawl_file):
        raise UsageError(f"{export} is one of the crawl's own files, and was left as it is. Give another name.")
    if not (store := existing_store(crawl_file)):
        return
    pages = RankedPages(store)
    if not len(pages.graph.page_ids):
        err.print("There is no page to rank yet.")
        return
    ranking = pages.rank()
    update_demand(store)
    scores = {"pagerank": ranking.pagerank, "topical": ranking.topical, "standing": ranking.standing}
    size = f"{counted(len(pages.graph.page_ids), 'page')} and {counted(pages.graph.links.nnz, 'link')} between them"
    err.print(f"Ranked {size}. Search, link grades and revisits now go by it.")
    if export:
        _export(pages, scores, export)
    order_by = ranking.topical if topical else ranking.pagerank
    if order_by is None:
        err.print("No page is on topic yet.")
        return
    _print(pages.records(np.argsort(-order_by, kind="stable")[: limit or None], scores), as_json=as_json)


def show_hubs(path: Path, query: str, *, limit: int, as_json: bool) -> None:
    """List the HITS authorities and hubs around the pages that match `query`."""
    from silkline.reports.searching import Searcher

    crawl_file = CrawlFile(path, fetching=False)
    if not (store := existing_store(crawl_file)):
        return
    with closing(Searcher(crawl_file, store)) as searcher:
        matches = searcher.matching(query, ROOT_SET)
    if not matches:
        err.print("No page matches the query.")
        return
    pages = RankedPages(store)
    graph = pages.graph
    hubs, authorities = hits_around(without_menus(graph.links, graph.sites), graph.numbers(matches))
    best_authorities, best_hubs = best_first(authorities, limit), best_first(hubs, limit)
    if not hubs.any():
        err.print("Menus apart, no link leads to or from the pages that match the query.")
    elif as_json:
        both = np.concatenate([best_authorities, best_hubs[~np.isin(best_hubs, best_authorities)]])
        _print(pages.records(both, {"authority": authorities, "hub": hubs}), as_json=True)
    else:
        _print(pages.records(best_authorities, {"authority": authorities}), as_json=False)
        out.print()
        _print(pages.records(best_hubs, {"hub": hubs}), as_json=False)


def show_similar(path: Path, text: str, *, limit: int, as_json: bool) -> None:
    """List the pages that are most similar, by SimRank, to the URL in `text`."""
    crawl_file, url = CrawlFile(path, fetching=False), url_argument(text)
    if not (store := existing_store(crawl_file)):
        return
    with store.read() as transaction:
        link = transaction.link_behind_redirects(url)
    pages = RankedPages(store)
    if not len(found := pages.graph.numbers([link.id] if link else [])):
        raise SilklineError(f"{url.href} is not a stored page. `silkline explain` says why.")
    alike = simrank(pages.graph.links, found[0])
    alike[found] = 0
    if not alike.any():
        err.print("No other page is linked to from the same pages as this one, or from pages like those.")
        return
    _print(pages.records(best_first(alike, limit), {"simrank": alike}), as_json=as_json)


def _export(pages: RankedPages, scores: Mapping[str, Scores | None], path: Path) -> None:
    links, suffix = pages.graph.links, path.suffix.lower()
    records = pages.records(np.arange(links.shape[0]), scores)
    with open_output(path) as raw, TextIOWrapper(raw, encoding="utf-8", newline="") as file:
        if suffix == ".graphml":
            write_graphml(file, links, records)
        else:
            write_edge_list(file, links, [record["url"] for record in records], as_csv=suffix == ".csv")
    err.print(f"The graph is in {path}.")


def _print(records: Iterable[dict[str, Any]], *, as_json: bool) -> None:
    if as_json:
        for record in records:
            print_json(record)
        return
    records = list(records)
    columns = [name for name, value in records[0].items() if isinstance(value, float)]
    rows = (
        [*(_format_score(name, record[name]) for name in columns), record["url"], record["title"]] for record in records
    )
    print_table(out, rows, [*columns, "url", "title"])


def _format_score(name: str, value: float) -> str:
    return f"{value:.2f}" if name == "standing" else f"{value:.6f}"
