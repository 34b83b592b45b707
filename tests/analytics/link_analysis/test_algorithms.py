"""PageRank, HITS and SimRank, compared with networkx, and the graph that they run on."""

import io
import tracemalloc

import networkx as nx
import numpy as np
import pytest
from scipy.sparse import csr_array

from silkline.analytics.link_analysis import simrank as simrank_module
from silkline.analytics.link_analysis.graph_export import write_graphml
from silkline.analytics.link_analysis.hits import base_set, hits, hits_around, without_menus
from silkline.analytics.link_analysis.pagerank import pagerank, rank_graph
from silkline.analytics.link_analysis.simrank import DECAY, simrank
from silkline.model.link_graph import LinkGraph, TargetResolver


def simple(graph):
    graph = nx.DiGraph(graph)
    graph.remove_edges_from(list(nx.selfloop_edges(graph)))
    return graph


GRAPHS = {
    "sparse, with dead ends": nx.gnp_random_graph(60, 0.03, seed=1, directed=True),
    "dense": nx.gnp_random_graph(30, 0.3, seed=2, directed=True),
    "scale-free": simple(nx.scale_free_graph(80, seed=3)),
    "tree, linked both ways": nx.DiGraph(nx.balanced_tree(3, 3)),
    "chain": nx.path_graph(5, nx.DiGraph),
    "no links": nx.empty_graph(3, nx.DiGraph),
}


def matrix(graph):
    return nx.to_scipy_sparse_array(graph, sorted(graph), dtype=float)


def in_order(scores):
    return [scores[node] for node in sorted(scores)]


def ids(*values):
    return np.array(values, np.int64)


@pytest.mark.parametrize("name", GRAPHS)
def test_pagerank_agrees_with_networkx(name):
    graph, exactly = GRAPHS[name], {"tol": 1e-13, "max_iter": 1000}
    assert pagerank(matrix(graph)) == pytest.approx(in_order(nx.pagerank(graph, **exactly)), abs=1e-9)
    topic = {node: {0: 1.0, 2: 0.6}.get(node, 0.0) for node in graph}
    wanted = nx.pagerank(graph, personalization=topic, **exactly)
    assert pagerank(matrix(graph), np.array(in_order(topic))) == pytest.approx(in_order(wanted), abs=1e-9)


@pytest.mark.parametrize("name", ["sparse, with dead ends", "dense", "scale-free"])  # the others have many answers
def test_hits_agrees_with_networkx(name):
    for got, wanted in zip(hits(matrix(GRAPHS[name])), nx.hits(GRAPHS[name], tol=1e-12), strict=True):
        assert got == pytest.approx(in_order(wanted), abs=1e-8)


def test_without_links_there_are_no_hubs():
    assert not np.any(hits(matrix(GRAPHS["no links"])))
    assert not np.any(hits_around(matrix(GRAPHS["dense"]), ids()))


def test_the_base_set_has_all_links_of_a_root_and_fifty_of_its_parents():
    children, parents = range(2, 100), range(100, 400)
    graph = nx.DiGraph([*((0, n) for n in children), *((n, 0) for n in parents), (400, 1), (401, 400), (2, 402)])
    base = set(base_set(matrix(graph), ids(0, 1)).tolist())
    assert base - set(parents) == {0, 1, *children, 400}
    assert len(base & set(parents)) == 50


def test_a_menu_counts_only_from_other_sites():
    graph = nx.DiGraph([*((n, 0) for n in range(1, 22)), (1, 2), (3, 2), (20, 21)])
    kept = without_menus(matrix(graph), ids(*[0] * 20, 1, 1))
    assert set(zip(*kept.nonzero(), strict=True)) == {(20, 0), (21, 0), (1, 2), (3, 2), (20, 21)}


@pytest.mark.parametrize("name", GRAPHS)
@pytest.mark.parametrize("method", ["exactly", "by walks"])
def test_simrank_agrees_with_networkx(name, method, monkeypatch):
    if method == "by walks":
        monkeypatch.setattr(simrank_module, "MAX_EXACT_PAGES", 0)
        monkeypatch.setattr(simrank_module, "_WALKER_PAIRS", 100_000)
    wanted = nx.simrank_similarity(GRAPHS[name], source=2, importance_factor=DECAY, tolerance=1e-9)
    error = 0.001 if method == "exactly" else 0.005
    assert simrank(matrix(GRAPHS[name]), 2) == pytest.approx(in_order(wanted), abs=error)


def test_simrank_keeps_no_table_of_pairs(monkeypatch):
    monkeypatch.setattr(simrank_module, "_WALKER_PAIRS", 10_000)
    pages = 50_000  # all pairs would take 20 GB
    sources, targets = np.random.default_rng(1).integers(2, pages, size=(2, 4 * pages))
    cells = np.append(sources, [7, 8, 7, 8]), np.append(targets, [0, 0, 1, 1])
    links = csr_array((np.ones(len(cells[0]), bool), cells), shape=(pages, pages)).astype(float)
    tracemalloc.start()
    alike = simrank(links, 0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.argsort(-alike)[:2].tolist() == [0, 1]
    assert alike[1] == pytest.approx(DECAY / 2, abs=0.01)
    assert peak < 30e6


def test_redirects_are_followed_to_their_end():
    chain = {n: n + 1 for n in range(100, 200)} | {200: 20}
    moved = chain | {5: 6, 6: 7, 7: 5, 8: 5, 9: 9, 11: 999, 12: 15, 13: 10}  # loops, a dead end, a wait, a way back
    targets = TargetResolver(ids(10, 20, 30), ids(15), ids(*moved), ids(*moved.values()))
    first = (range(2), ids(*[0] * 9), ids(100, 150, 5, 8, 9, 11, 12, 13, 1))
    links, waiting_links = targets.matrices([first, (range(2, 3), ids(2, 2, 2), ids(30, 13, 10))])
    assert links.toarray().tolist() == [[0, 1, 0], [0, 0, 0], [1, 0, 0]]
    assert waiting_links.toarray().tolist() == [[1], [0], [0]]


def test_standings_are_measured_against_the_median():
    links = matrix(nx.DiGraph([(1, 0), (2, 0), (3, 0), (4, 0)]))
    waiting_links = csr_array(np.array([[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 0], [0, 0, 0, 0]], float))
    plain = rank_graph(LinkGraph(np.arange(5), np.arange(5, 9), links, waiting_links, np.zeros(5), ids(*[0] * 5)))
    assert plain.topical is None
    assert plain.standing == pytest.approx([4.4, 1, 1, 1, 1])
    assert plain.waiting_standing == pytest.approx([(1 + 0.85 * 4.4) / (1 + 0.85 / 2), 1, 1, 0])
    relevance = np.array([0, 0, 0.4, 0, 0.9])
    focused = rank_graph(LinkGraph(np.arange(5), np.arange(5, 9), links, waiting_links, relevance, ids(*[0] * 5)))
    assert focused.topical[1:4].tolist() == [0, 0, 0]
    assert focused.standing[4] > 1 == focused.standing[2]


def test_any_title_fits_into_graphml():
    page = {"url": "http://a.test/?a&b", "title": '</data> "潮" \x01\uffff', "pagerank": 1.0, "standing": 1.0}
    write_graphml(file := io.StringIO(), csr_array((1, 1)), [page | {"topical": None}])
    assert dict(nx.parse_graphml(file.getvalue()).nodes) == {"n0": page | {"title": '</data> "潮" '}}


def test_a_table_of_contents_does_not_dominate_hits():
    graph = nx.DiGraph([(0, page) for page in range(1, 60)] + [(1, 3), (2, 3), (1, 2)])
    graph.add_edges_from((page, 59) for page in range(30, 58))
    assert hits_around(matrix(graph), ids(1, 2, 3, 0))[1].argmax() == 3
