"""`silkline rank`."""

import csv
import signal

import networkx as nx
import pytest

from silkline.analytics.link_analysis import crawl_ranking
from silkline.cli.rank import rank_pages, show_hubs, show_similar
from silkline.errors import SilklineError, UsageError
from silkline.schedulers import standings
from silkline.stores import graph_reading
from tests.support.local_web import article, link_list, linking, moved, page, paragraphs
from tests.support.product import wait_until


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    for module, name in (
        (graph_reading, "_SOURCES_PER_BATCH"),
        (crawl_ranking, "_ROWS_PER_BATCH"),
        (standings, "_LINKS_PER_BATCH"),
    ):
        monkeypatch.setattr(module, name, 4)
    monkeypatch.setattr(standings, "_SECONDS_PER_TURN", 60)


def pagerank_of(edges):
    return pytest.approx(nx.pagerank(nx.DiGraph(edges), tol=1e-12, max_iter=1000), abs=1e-8)


OWLS = {
    f"/owl{n}": article(
        f"Owls {n}", [*paragraphs(n, 2), "Owls hunt by night, and owls sleep by day."], link_list("/atlas")
    )
    for n in range(3)
}
EDGES = {"/": [*OWLS, "/atlas", "/cars"], **{path: ["/atlas"] for path in OWLS}}
SHOWN = {"limit": 2, "as_json": False}


@pytest.fixture(scope="module")
def ranked(module_web, module_project):
    """The project, its site, and the output of `silkline rank`, run while the crawl was running."""
    web, project = module_web, module_project
    site = web.site({"/": linking(*OWLS, "/old", "/cars"), "/old": moved("/atlas"), **OWLS})
    site.pages |= {"/atlas": page("Atlas <&>"), "/cars": page("Cars")}
    project.write(seeds=[site.url + "/"], topic={"keywords": ["owls"]})
    crawling = project.start("--watch")
    wait_until(lambda: set(site.pages) <= set(site.asked()))
    wait_until(lambda: all(project.fate(site.url + path)[0] in ("stored", "redirected") for path in site.pages))
    lines = project.lines("rank", "--limit", "0", "--export", "web.graphml")
    crawling.send_signal(signal.SIGINT)
    assert crawling.wait() == 0
    return project, site, lines


@pytest.fixture
def paths(ranked, capsys, monkeypatch):
    """A function that returns the paths of the URLs printed since its last call."""
    project, site, _ = ranked
    monkeypatch.chdir(project.folder)
    return lambda: [word.removeprefix(site.url) for word in capsys.readouterr().out.split() if word.startswith("http")]


def edges_of(site):
    return {(site.url + source, site.url + target) for source, target in nx.DiGraph(EDGES).edges}


def test_rank_prints_pagerank_and_topical_rank(ranked):
    _, site, lines = ranked
    assert {line["url"].removeprefix(site.url): line["pagerank"] for line in lines} == pagerank_of(EDGES)
    assert (lines[0]["title"], sum(line["topical"] for line in lines)) == ("Atlas <&>", pytest.approx(1))


def test_explain_shows_the_pagerank(ranked):
    project, site, lines = ranked
    assert project.explain(site.url + "/atlas")["pagerank"] == pytest.approx(lines[0]["pagerank"], rel=1e-3)


def test_the_graph_is_exported_as_graphml(ranked):
    project, site, _ = ranked
    exported = nx.read_graphml(project.folder / "web.graphml")
    assert {tuple(exported.nodes[node]["url"] for node in edge) for edge in exported.edges} == edges_of(site)


def test_topical_order_with_a_csv_export(ranked, paths):
    project, site, _ = ranked
    rank_pages(project.file, topical=True, export=project.folder / "web.csv", **SHOWN)
    assert paths()[1] in OWLS
    with (project.folder / "web.csv").open(newline="") as file:
        assert set(map(tuple, csv.reader(file))) == edges_of(site) | {("source", "target")}


def test_pagerank_order_with_a_tsv_export(ranked, paths):
    project, site, _ = ranked
    rank_pages(project.file, topical=False, export=project.folder / "web.tsv", **SHOWN)
    assert paths()[0] == "/atlas"
    assert set(nx.read_edgelist(project.folder / "web.tsv", create_using=nx.DiGraph).edges) == edges_of(site)


def test_a_query_lists_authorities_and_hubs(ranked, paths):
    project, _, _ = ranked
    show_hubs(project.file, "owls", limit=1, as_json=False)
    authority, hub = paths()
    assert (authority, hub in OWLS) == ("/atlas", True)


def test_similar_pages_are_listed_for_the_target_of_a_redirect(ranked, paths):
    project, site, _ = ranked
    show_similar(project.file, site.url + "/old", limit=0, as_json=False)
    assert set(paths()) == {*OWLS, "/cars"}


def test_a_query_that_matches_nothing_says_so(ranked, capsys):
    project, _, _ = ranked
    show_hubs(project.file, "zebra", **SHOWN)
    assert "No page matches" in capsys.readouterr().err


def test_similar_pages_need_a_stored_page(ranked):
    project, site, _ = ranked
    with pytest.raises(SilklineError, match="is not a stored page"):
        show_similar(project.file, site.url + "/unknown", **SHOWN)


def test_an_export_with_a_wrong_suffix_or_folder_is_refused(ranked):
    project, _, _ = ranked
    with pytest.raises(UsageError, match="must end in"):
        rank_pages(project.file, topical=False, export=project.folder / "web.png", **SHOWN)
    with pytest.raises(SilklineError, match="cannot be written"):
        rank_pages(project.file, topical=False, export=project.folder / "no/web.csv", **SHOWN)


def test_query_and_topical_exclude_each_other(ranked):
    project, _, _ = ranked
    assert "go alone" in project.run("rank", "--query", "owls", "--topical", status=2).stderr
