"""Related pages and recommendations on the dashboard."""

import pytest

from silkline.analytics.recommendations import numbered_pages, recommender
from silkline.web import application
from tests.support.dashboard_client import Dashboard
from tests.support.two_subject_site import SITE, TwoSubjectSite


@pytest.fixture
def site(sim, monkeypatch):
    return TwoSubjectSite(sim, monkeypatch)


def test_the_recommender_is_fitted_once_and_never_suggests_a_removed_page(site, monkeypatch):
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
        site.mark_gone("/tea2")
        assert paths("related", url=f"{SITE}/tea1", limit=2) == ["/car1", "/tea3"]
        assert "not a stored page" in dashboard.api("related", 404, url=f"{SITE}/nowhere")["error"]
        assert dashboard.api("recommend", 400) == {"error": "Give one of visitor and liked."}
        assert len(fittings) == 1
        monkeypatch.setattr(application, "_RELATED_TIMEOUT_SECONDS", 0)
        assert "being worked out" in dashboard.page("/url", url=f"{SITE}/tea1")
