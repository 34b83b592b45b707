"""Related pages and recommendations: the methods, ratings files, the commands and the dashboard."""

import json
from functools import cache

import numpy as np
import pytest
from scipy.sparse import csr_array
from typer.testing import CliRunner

from silkline.analytics.access_logs.paths import NextClicks
from silkline.analytics.recommendations import numbered_pages, recommender
from silkline.analytics.recommendations.blend import METHODS
from silkline.analytics.recommendations.content_based import term_weights
from silkline.analytics.recommendations.evaluation import hit_rate, hold_out_ratings, hold_out_sessions
from silkline.analytics.recommendations.neighbours import Correlations
from silkline.analytics.recommendations.ratings_file import read_ratings
from silkline.analytics.recommendations.training_data import (
    Clickstream,
    Preferences,
    TrainingData,
    UtilityMatrix,
    best_pages,
)
from silkline.cli.app import app
from silkline.errors import NotStored, UsageError
from silkline.model.sessions import printed_id
from silkline.model.urls import parse
from silkline.stores.usage_log import LoggedUrl, PageView
from silkline.web import application
from tests.simulation import redirect
from tests.support.dashboard_client import Dashboard
from tests.support.local_web import article, link_list, paragraphs, words

PAGES, GROUP = 60, 15  # four groups, each with its own words, links and readers
PERSONAL = [name for name in METHODS if name != "popular"]
SITE = "http://a.test"


def clickstream_of(paths):
    sessions = np.repeat(np.arange(len(paths)), [len(path) for path in paths])
    return Clickstream(np.concatenate(paths), sessions, np.arange(len(paths)))


def training_data_of(utility, clicks=None, links=None, texts=None):
    pages = utility.matrix.shape[1]
    clicks, links = (csr_array((pages, pages)) if each is None else each for each in (clicks, links))
    return TrainingData(
        utility, clicks, links, cache(lambda: term_weights(texts or [""] * pages, pages)), np.ones(pages, bool)
    )


def rated(table):
    """From a dense table, with NaN for no rating."""
    visitors, pages = np.nonzero(~np.isnan(table))
    return UtilityMatrix.from_ratings(visitors, pages, table[visitors, pages], table.shape[1])


@pytest.fixture(scope="module")
def grouped():
    random, groups = np.random.default_rng(1), np.arange(PAGES) // GROUP
    clickstream = clickstream_of([n % 4 * GROUP + random.permutation(GROUP)[:5] for n in range(200)])
    links = csr_array((groups[:, None] == groups) & (random.random((PAGES, PAGES)) < 0.5), dtype=float)
    texts = [f"{words(f'group {group}', 20)} {words(n, 20)}" for n, group in enumerate(groups.tolist())]
    return training_data_of(
        UtilityMatrix.from_visits(clickstream, PAGES), clickstream.next_clicks(PAGES), links, texts
    ), clickstream


@pytest.fixture(scope="module")
def opinions(grouped):
    """Each visitor likes one group. Half of the ratings are known."""
    random = np.random.default_rng(2)
    truth = np.where(np.arange(120)[:, None] % 4 == np.arange(PAGES) // GROUP, 4, 1) + random.integers(
        2, size=(120, PAGES)
    )
    known = random.random(truth.shape) < 0.5
    utility = rated(np.where(known, truth, np.nan))
    return TrainingData(**vars(grouped[0]) | {"utility": utility}), truth, known


@pytest.mark.parametrize("name", PERSONAL)
def test_a_method_stays_in_the_group_of_the_visited_pages(grouped, name):
    method = METHODS[name](grouped[0])
    for preferences in (Preferences.liking([20]), Preferences.liking([46, 50, 59])):
        best = best_pages(method.scores(preferences), preferences.pages, 4)
        assert list(best // GROUP) == [preferences.pages[0] // GROUP] * 4


@pytest.mark.parametrize("name", PERSONAL)
def test_a_method_follows_high_ratings_and_not_low_ones(opinions, name):
    data = opinions[0]
    method = METHODS[name](data)
    for visitor in range(4):
        best = best_pages(method.scores(data.utility.preferences_of(visitor)), data.utility.seen_by(visitor), 3)
        assert list(best // GROUP) == [visitor] * 3


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", METHODS)
def test_a_method_copes_with_next_to_nothing(name):
    nan = np.nan
    for table in (
        [[1.0]],
        [[5, nan], [nan, 1]],
        [[3, 3, nan]],
        [[1, 5, nan], [3, nan, nan]],
        np.where(np.eye(9), 1, nan),
    ):
        utility = rated(np.array(table))
        method, last = METHODS[name](training_data_of(utility)), utility.matrix.shape[1] - 1
        for preferences in (
            Preferences.liking([last]),
            utility.preferences_of(0),
            utility.preferences_of(len(table) - 1),
        ):
            assert np.isfinite(method.scores(preferences)).all()


def test_correlations_are_pearsons():
    table = np.array([[1, 2, 0], [2, 5, 4], [4, 3, 1], [0, 1, 2], [5, 0, 3], [0, 0, 0.0]])
    rows = np.flatnonzero(table[:, 0])
    for shared_only in (True, False):
        found = Correlations(csr_array(table), shared_only=shared_only).of(rows, table[rows, 0])
        for column in (1, 2):
            shared = (table[:, 0] > 0) & (table[:, column] > 0)
            pearson = np.corrcoef(table[shared if shared_only else ...][:, [0, column]].T)[0, 1]
            assert found[column] == pytest.approx(pearson * 3 / (3 + 5))


def test_factorisation_completes_the_matrix(opinions):
    data, truth, known = opinions
    method, utility = METHODS["factors"](data), data.utility
    guesses = np.vectorize(utility.as_rating)([method.scores(utility.preferences_of(n)) for n in range(len(truth))])
    assert (guesses - truth)[~known].std() < truth.std() / 2


def test_counted_clicks_are_those_of_the_markov_model_and_outweigh_links():
    paths = [[0, 1, 0, 1], [0, 2], *[[0, 3]] * 100, [2]]
    clickstream = clickstream_of(paths)
    clicks = clickstream.next_clicks(5)
    assert dict(clicks.todok()) == {(a, b): n for a, row in NextClicks(paths).counts.items() for b, n in row.items()}
    links = csr_array(([1.0], ([0], [4])), shape=(5, 5))
    scores = METHODS["blend"](training_data_of(UtilityMatrix.from_visits(clickstream, 5), clicks, links)).scores(
        Preferences.liking([0])
    )
    assert list(np.argsort(-scores)[:2]) == [3, 4]
    assert scores.sum() == pytest.approx(1)


def test_held_out_sessions_are_not_trained_on(grouped):
    data, _ = grouped
    test = hold_out_sessions(data, clickstream_of([[0, 1]] * 8 + [[30, 31, 32]] * 2))
    assert (len(test.related), [(list(preferences.pages), page) for preferences, page in test.recommend]) == (
        4,
        [([30, 31], 32)] * 2,
    )
    assert hit_rate(METHODS["clicks"](test.data), test.related, data.is_eligible, 10) == 0


def test_held_out_ratings_are_not_trained_on(grouped, opinions):
    data, _ = grouped
    test = hold_out_ratings(opinions[0])
    assert test.data.utility.matrix.nnz == opinions[0].utility.matrix.nnz - len(test.recommend)
    assert all(page not in preferences.pages for preferences, page in test.recommend)
    popular, factors = (
        hit_rate(METHODS[n](test.data), test.recommend, data.is_eligible, 10) for n in ("popular", "factors")
    )
    assert factors > popular + 0.3


def test_texts_without_spaces_have_terms_in_common():
    terms = term_weights(["固态电池的研究", "新型固态电池", "今天天气很好"], 3)
    assert list((terms @ terms.T).toarray()[0] > 0) == [True, True, False]


RATINGS = "visitor,url,rating\nann,http://a.test/1,4.5\nZoë,http://a.test/2,1\n"


@pytest.mark.parametrize(
    "saved",
    [
        *(RATINGS.replace("\n", end).encode() for end in ("\n", "\r\n", "\r", "\n\n", ",,\n,,,,\n")),
        *(RATINGS.replace(",", separator).encode() for separator in (";", "\t", "|", ", ")),
        *(RATINGS.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")),
        f"sep=;\n{RATINGS.replace(',', ';').replace('4.5', '4,5')}".encode(),
        RATINGS.partition("\n")[2].encode(),
        RATINGS.replace("4.5", "4.50E+00").encode(),
        f"Readers' poll,,\n# of May\n\n{RATINGS}".encode(),
        f"{RATINGS}visitor,url,rating\nbob,http://a.test/3,\n".encode(),
        "Page,Score,User,URL,Rating\nTea,70,ann,http://a.test/1,4.5\nCars,9,Zoë,http://a.test/2,1".encode(),
        'Stars,Note,URL,User ID\n"4,5","a,\nb",http://a.test/1,ann\n1,,http://a.test/2,Zoë'.encode(),
    ],
)
def test_a_ratings_file_reads_the_same_however_it_was_saved(tmp_path, saved):
    (path := tmp_path / "ratings.csv").write_bytes(saved)
    found = [(visitor, url.path, value) for visitor, url, value in read_ratings(path)]
    assert found == [("ann", "/1", 4.5), ("Zoë", "/2", 1)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n", "no rating in this file"),
        ("visitor,url,rating\n", "no rating in this file"),
        ("a,b\n", ":1: cannot tell the columns"),
        ("ann,http://a.test/,good\nbob,http://a.test/,4", ":1: cannot tell the columns"),
        (RATINGS + "#12,http://a.test/,good", ':4: the rating "good"'),
        (RATINGS + "bob,http://a.test/,nan", ':4: the rating "nan" is not a number'),
        (RATINGS + "bob,http://a.test/,4,5", ":4: this row has more cells"),
        (RATINGS + ",http://a.test/,4", ":4: a row needs a visitor"),
        (RATINGS + "bob,/page,4", ':4: "/page" is not a URL'),
    ],
)
def test_a_wrong_ratings_file_is_refused_with_its_line(tmp_path, text, message):
    (path := tmp_path / "ratings.csv").write_text(text)
    with pytest.raises(UsageError, match=message):
        list(read_ratings(path))


class Site:
    """Two subjects, with a redirect, a duplicate and an empty page."""

    def __init__(self, sim, monkeypatch):
        def about(subject, name, *hrefs):
            return article(name, [*paragraphs(name, 3), f"{subject} {name}."], link_list(*hrefs))

        tea = {f"/tea{n}": about("Oolong leaves brew", f"t{n}") for n in range(1, 4)}
        tea["/tea1"] = about("Oolong leaves brew", "t1", "/old", "/empty", "/copy")
        cars = {f"/car{n}": about("Diesel engines roar", f"c{n}") for n in range(1, 4)}
        sim.web = {"/": link_list(*tea, *cars), **tea, **cars, "/old": redirect("/car1")}
        sim.web |= {"/empty": "<title>Oolong</title>", "/copy": tea["/tea2"]}
        sim.restart().run()
        self.sim = sim
        for module in ("silkline.cli.arguments", "silkline.cli.import_log", "silkline.web.watched"):
            monkeypatch.setattr(f"{module}.find_store", lambda file: sim.store)

    def run(self, verb, *arguments):
        given = [SITE + each if each.startswith("/") else each for each in arguments if isinstance(each, str)]
        given += [str(each) for each in arguments if not isinstance(each, str)]
        return CliRunner().invoke(app, [verb, str(self.sim.crawl_file.path), *given], catch_exceptions=False).stdout

    def lines(self, *arguments):
        return [json.loads(line) for line in self.run(*arguments, "--json").splitlines()]

    def paths(self, *arguments):
        return [line["url"].removeprefix(SITE) for line in self.lines(*arguments)]

    def log(self, sessions):
        views = [(n, step, parse(path, SITE)) for n, paths in enumerate(sessions) for step, path in enumerate(paths)]
        with self.sim.store.write() as transaction:
            transaction.usage.add(
                [PageView(100 * n + step, 0, 0, n, url.key) for n, step, url in views],
                {LoggedUrl(url.key, url.site, url.href, url.key) for _, _, url in views},
            )

    def rate(self, rows, *options):
        path = self.sim.folder / "ratings.csv"
        path.write_text("".join(f"{visitor},{SITE}{page},{value}\n" for visitor, page, value in rows))
        return self.lines("import-ratings", *options, path)

    def lose(self, path):
        url = parse(path, SITE)
        with self.sim.store.write() as transaction:
            transaction.pages.mark_gone([transaction.links.by_url([url])[url.key].id])


@pytest.fixture
def site(sim, monkeypatch):
    return Site(sim, monkeypatch)


def test_without_visits_related_goes_by_content_and_links(site):
    found = site.paths("related", "/tea1")
    assert found[:3] == ["/tea2", "/car1", "/tea3"]
    assert not {"/tea1", "/old", "/copy", "/empty"} & set(found)
    assert site.paths("related", "/copy") == site.paths("related", "/tea2")
    assert site.paths("related", "/old", "--method", "content", "--limit", "2") in (
        ["/car2", "/car3"],
        ["/car3", "/car2"],
    )
    assert f"{SITE}/tea2" in site.run("related", "/tea1", "/car1")


def test_related_refuses_a_method_without_data_or_an_unknown_page(site):
    with pytest.raises(UsageError, match="needs visits"):
        site.run("related", "/tea1", "--method", "items")
    with pytest.raises(UsageError, match="Going by ratings needs ratings"):
        site.run("related", "/tea1", "--by", "ratings")
    with pytest.raises(UsageError, match="Choose one of: blend"):
        site.run("related", "/tea1", "--method", "magic")
    with pytest.raises(NotStored, match="/nowhere is not a stored page"):
        site.run("related", "/tea1", "/nowhere")


def test_with_visits_related_and_recommend_go_by_clicks(site, monkeypatch):
    site.log([["/tea1"], *[["/tea1", "/car3", "/empty"], ["/car2", "/copy"]] * 20])
    assert site.paths("related", "/tea1")[0] == site.paths("recommend", "--visitor", printed_id(0))[0] == "/car3"
    assert site.paths("recommend", "--liked", "/car2", "/car3", "--method", "clicks") == ["/tea2"]
    rates = {line["method"]: line["related"] for line in site.lines("recommend", "--evaluate", "--limit", "1")}
    assert rates.keys() == METHODS.keys()
    assert rates["clicks"] == rates["blend"] == pytest.approx(2 / 3)  # the empty page is never suggested
    monkeypatch.setattr(numbered_pages, "MAX_VIEWS", 2)
    assert site.paths("related", "/tea1", "--method", "popular") == ["/tea2", "/car2"]


def import_ratings(site):
    tastes = [("/tea1", 5), ("/copy", 4), ("/tea3", 5), ("/old", 1), ("/car2", 2), ("/car3", 1)]
    rows = [(f"u{n}", page, value if n % 2 else 6 - value) for n in range(8) for page, value in tastes]
    rows += [("ann", "/tea1", 1), ("ann", "/tea1", 5), ("ann", "/car1", 1), ("ann", "/later", 5)]
    assert site.rate(rows) == [{"ratings": 51, "visitors": 9, "not_stored": 1}]


def test_recommendations_use_ratings_and_a_failed_import_changes_none(site):
    import_ratings(site)
    with pytest.raises(UsageError, match=":2: the rating"):
        site.rate([("ann", "/tea3", 1), ("ann", "/tea2", "good")], "--replace")
    first, second = site.lines("recommend", "--visitor", "ann", "--method", "factors")
    assert (first["url"], second["url"]) == (f"{SITE}/tea3", f"{SITE}/tea2")
    assert 5 >= first["rating"] > second["rating"] > 3


def test_only_methods_that_use_ratings_are_evaluated_on_them(site):
    import_ratings(site)
    assert site.run("recommend", "--evaluate", "--method", "items").split()[:3] == ["method", "related", "recommend"]
    assert {each["method"] for each in site.lines("recommend", "--evaluate")} == set(METHODS) - {"clicks"}
    with pytest.raises(UsageError, match="clicks learns nothing from ratings"):
        site.run("recommend", "--evaluate", "--method", "clicks")
    with pytest.raises(NotStored, match="has no visits of"):
        site.run("recommend", "--visitor", "ann", "--by", "visits")


def test_replace_removes_the_earlier_ratings(site):
    import_ratings(site)
    site.rate([("bob", "/tea1", 1)], "--replace")
    with pytest.raises(NotStored, match="no visits or ratings"):
        site.run("recommend", "--visitor", "ann")
    with pytest.raises(UsageError, match="too little to hold out"):
        site.run("recommend", "--evaluate")
    with pytest.raises(UsageError, match="Give one of"):
        site.run("recommend", "/tea1")


def test_the_dashboard_fits_once_and_never_offers_a_page_that_has_gone(site, monkeypatch):
    fittings = []
    monkeypatch.setattr(application, "_RELATED_TIMEOUT_SECONDS", 60)
    monkeypatch.setattr("silkline.web.memo._MIN_TTL_SECONDS", 600)
    monkeypatch.setattr(
        recommender, "NumberedPages", lambda store: fittings.append(store) or numbered_pages.NumberedPages(store)
    )
    site.rate([("ann", "/car2", 1)])
    with Dashboard(site.sim.crawl_file.path) as dashboard:

        def paths(name, **query):
            return [page["url"].removeprefix(SITE) for page in dashboard.api(name, **query)["pages"]]

        assert paths("related", url=f"{SITE}/tea1", limit=2) == ["/tea2", "/car1"]
        assert set(paths("recommend", visitor="ann", method="content", limit=2)) == {"/car1", "/car3"}
        assert paths("recommend", liked=f"{SITE}/tea1", limit=1) == ["/tea2"]
        assert "tea3" in dashboard.page("/url", url=f"{SITE}/tea1").split('id="related"')[1].split("</section>")[0]
        site.lose("/tea2")
        assert paths("related", url=f"{SITE}/tea1", limit=2) == ["/car1", "/tea3"]
        assert "not a stored page" in dashboard.api("related", 404, url=f"{SITE}/nowhere")["error"]
        assert dashboard.api("recommend", 400) == {"error": "Give one of visitor and liked."}
        assert len(fittings) == 1
        monkeypatch.setattr(application, "_RELATED_TIMEOUT_SECONDS", 0)
        assert "being worked out" in dashboard.page("/url", url=f"{SITE}/tea1")
