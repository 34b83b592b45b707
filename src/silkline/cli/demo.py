"""`silkline demo`: crawls the bundled sites and presents the results."""

import os
import tempfile
from collections.abc import Sequence
from importlib.resources import files
from itertools import count
from pathlib import Path

from silkline.analytics.link_analysis.crawl_ranking import RankedPages
from silkline.cli.crawl import crawl
from silkline.cli.explain import explanation_of
from silkline.cli.output import command, out, print_table
from silkline.cli.search import show_hits
from silkline.crawl.storage import open_store
from silkline.demo.server import serving
from silkline.demo.site import EXPLAINED_PATHS, FEATURE
from silkline.model.link_graph import best_first
from silkline.model.pages import is_off_topic
from silkline.model.urls import split
from silkline.rules.crawl_file import CrawlFile
from silkline.stores.store import Store
from silkline.stores.stored_pages import StoredPage

_FOLDER = "silkline-demo"
_QUERY = "young cod"
_EXAMPLES = 3


def run_demo() -> None:
    os.environ["no_proxy"] = "*"  # a proxy could not reach this machine's loopback
    path = _new_folder() / "gazette.yaml"
    with serving() as port:
        text = files("silkline.demo").joinpath("gazette.yaml").read_text("utf-8").replace(":8000", f":{port}")
        path.write_text(text, "utf-8")
        out.print("Two made-up news sites are being served on this machine. This file crawls them:\n", style="bold")
        out.print(text)
        crawl_file = CrawlFile(path)
        crawl(crawl_file).print()
    store, origin = open_store(crawl_file), f"http://127.0.0.1:{port}"
    with store.read() as transaction:
        pages = list(transaction.pages.after(0, include_hidden=True, bodies=False))
    _show_rules(crawl_file, origin)
    _show_topic(pages)
    _show_reprints(crawl_file, pages)
    _show_trap(store)
    _show_ranks(store, pages)
    _heading("Search", f'"{_QUERY}", by content and rank. Copies fold into their original.')
    show_hits(path, _QUERY, limit=_EXAMPLES, page=1, explain=False, as_json=False)
    _show_next_steps(path, origin)


def _new_folder() -> Path:
    """Create a folder that no earlier demo uses: in the current folder if writable, or else a temporary one."""
    for number in count(1):
        folder = Path(_FOLDER if number == 1 else f"{_FOLDER}-{number}")
        try:
            folder.mkdir()
        except FileExistsError:
            continue
        except OSError:
            break
        return folder
    return Path(tempfile.mkdtemp(prefix=f"{_FOLDER}-"))


def _heading(subject: str, claim: str) -> None:
    out.print(f"\n{subject}. ", style="bold cyan", end="")
    out.print(claim, style="bold")


def _show_rules(crawl_file: CrawlFile, origin: str) -> None:
    _heading("Rules", "Every link keeps the reason for what became of it.")
    explanations = {each: explanation_of(crawl_file, split(origin + each)) for each in EXPLAINED_PATHS}
    rows = ([each, found["state"], found["reason"].replace(origin, "")] for each, found in explanations.items())
    print_table(out, rows)


def _show_topic(pages: Sequence[StoredPage]) -> None:
    articles = [each.page for each in pages if each.link.kind == "detail" and not each.copy]
    articles.sort(key=lambda page: -(page.relevance or 0))
    on_topic = [page for page in articles if not is_off_topic(page.relevance)]
    _heading("Topic", f"{len(on_topic)} of {len(articles)} articles are about the bay's wildlife.")
    rows = (
        [f"{page.relevance:.2f}", page.published_at, page.fields["desk"], page.title]
        for page in [*on_topic, *articles[len(on_topic) :][-_EXAMPLES:]]
    )
    print_table(out, rows, ["relevance", "date", "desk", "title"])


def _show_reprints(crawl_file: CrawlFile, pages: Sequence[StoredPage]) -> None:
    _heading("Reprints", "The digest copied one story, and cut another into pages.")
    titles, rows = {each.page.url: each.page.title for each in pages}, []
    for stored in sorted(pages, key=lambda each: each.page.url):
        if stored.copy and stored.link.kind == "detail":
            found = explanation_of(crawl_file, stored.link.url)
            rows.append([stored.page.title, found["duplicate_kind"], titles[found["duplicate_of"]]])
    print_table(out, rows, ["page", "copy", "of"])


def _show_trap(store: Store) -> None:
    _heading("Traps", "The events calendar always has a next month. No rule bounds it.")
    with store.read() as transaction:
        for trap, _ in transaction.pattern_stats.traps():
            out.print(f"{trap.key} was cut off after {trap.streak} pages in a row gave nothing new.")


def _show_ranks(store: Store, pages: Sequence[StoredPage]) -> None:
    _heading("Ranks", "The articles that the other pages lead to most.")
    ranked = RankedPages(store)
    pagerank = ranked.rank().pagerank
    articles = ranked.graph.numbers(each.link.id for each in pages if each.link.kind == "detail")
    best = ranked.records(articles[best_first(pagerank[articles], _EXAMPLES)], {"pagerank": pagerank})
    print_table(out, ([f"{each['pagerank']:.3f}", each["title"]] for each in best), ["pagerank", "title"])


def _show_next_steps(path: Path, origin: str) -> None:
    _heading("Next", f"Its sites have now stopped, but the crawl is kept in {path.parent}. To see it in the dashboard:")
    out.print(f"  {command('serve', path)}", style="bold")
    out.print("Or try:")
    for verb, rest in (
        ("search", "oysters --explain"),
        ("rank", "--query eelgrass"),
        ("explain", origin + FEATURE),
        ("export", "--format csv"),
    ):
        out.print(f"  {command(verb, path, rest)}")
    out.print("For a crawl of your own:\n  silkline init --seed URL")
