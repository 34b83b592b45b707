"""`silkline related`, `recommend` and `import-ratings`."""

import pytest

from silkline.analytics.recommendations import numbered_pages
from silkline.analytics.recommendations.blend import METHODS
from silkline.errors import NotStored, UsageError
from silkline.model.sessions import printed_id
from tests.support.two_subject_site import SITE, TwoSubjectSite


@pytest.fixture
def site(sim, monkeypatch):
    return TwoSubjectSite(sim, monkeypatch)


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
