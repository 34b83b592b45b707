"""How the commands report duplicates."""

import pytest

from tests.support.local_web import article, linking, paragraphs

STORY = paragraphs("story", 9)
WITH_HEADINGS = [*STORY[:3], "<h2>Second part</h2>", *STORY[3:6], "<p><b>Third part</b></p>", *STORY[6:]]


@pytest.fixture(scope="module")
def crawled(module_web, module_project):
    """The project, a site with a partial duplicate, its mirror, and the crawl's summary."""
    web, project = module_web, module_project
    stories = {f"/{n}": article(f"Story {n}") for n in range(4)} | {"/whole": article("Whole", WITH_HEADINGS)}
    home = web.site(stories | {"/": linking(*stories, "/end"), "/end": article("End", STORY[5:])})
    mirror = web.site(stories | {"/": linking(*stories)})
    project.write(seeds=[home.url + "/", mirror.url + "/"], dedup={"prefer": [home.host]})
    return project, home, mirror, project.crawl().stderr


def test_the_summary_counts_duplicates_by_kind(crawled):
    *_, summary = crawled
    assert "5 exact duplicates, 1 partial duplicate" in summary


def test_the_default_export_leaves_out_exact_duplicates(crawled):
    project, *_ = crawled
    assert len(project.pages(labelled_too=False)) == len(project.pages()) - 5


def test_duplicates_lists_mirrors_and_then_clusters(crawled):
    project, home, mirror, _ = crawled
    mirrored, largest, *others = project.lines("duplicates")
    assert (mirrored["type"], set(mirrored["sites"]), mirrored["pages"]) == ("mirror", {home.host, mirror.host}, 5)
    assert (largest["url"], len(largest["duplicates"]), len(others)) == (home.url + "/whole", 2, 4)
    assert "6 duplicates in 5 clusters" in project.run("duplicates").stdout


def test_explain_lists_the_sections_that_matched(crawled):
    project, home, _, _ = crawled
    [explained] = project.lines("explain", home.url + "/end")
    assert (explained["duplicate_of"], explained["duplicate_kind"]) == (home.url + "/whole", "partial")
    assert explained["duplicate_score"] == 1
    assert explained["matched_sections"] == ["Second part: 1 of 3 paragraphs", "Third part: 3 of 3 paragraphs"]
    assert "Third part: 3 of 3" in project.run("explain", home.url + "/end").stdout
