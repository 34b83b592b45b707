"""How the commands report changed and removed pages."""

import signal

import pytest

from tests.support.local_web import Answer, article, link_list, paragraphs
from tests.support.product import wait_until

STORY = paragraphs("story", 4)


@pytest.fixture(scope="module")
def watched(module_web, module_project):
    """A project and its site, after a `--watch` run with conditional requests saw one page change and one go."""
    web, project = module_web, module_project
    version = ["1"]

    def tagged(hit):
        tag = f'"{version[0]}"'
        if hit.headers.get("if-none-match") == tag:
            return Answer(status=304, headers={"Content-Type": None})
        return Answer(article("Tagged", [*STORY, f"Version {version[0]}."]), headers={"ETag": tag})

    date = "Wed, 01 Jan 2025 00:00:00 GMT"
    site = web.site({"/": link_list("/tagged", "/dated"), "/tagged": tagged})
    site.pages["/dated"] = Answer(article("Dated"), headers={"Last-Modified": date})
    project.write(seeds=[site.url + "/"], recrawl={"min": "0.2s", "max": "0.3s"})
    process = project.start("--watch")
    wait_until(lambda: any(hit.status == 304 for hit in site.hits))
    wait_until(lambda: any(hit.headers.get("if-modified-since") == date for hit in site.hits))
    version[0] = "2"
    del site.pages["/dated"]
    wait_until(lambda: len(project.lines("changes")) == 5)
    process.send_signal(signal.SIGINT)
    assert process.wait() == 0
    return project, site


def test_the_summary_counts_the_changes(watched):
    project, _ = watched
    assert "1 changed, 1 removed" in project.log()


def test_changes_lists_changed_and_removed_pages_with_diffs(watched):
    project, site = watched
    found = {(line["url"].removeprefix(site.url), line["change"], line["diff"]) for line in project.lines("changes")}
    assert {("/tagged", "changed", "-Version 1.\n+Version 2."), ("/dated", "removed", None)} < found


def test_since_takes_a_date_or_a_duration(watched):
    project, _ = watched
    assert "    +Version 2." in project.run("changes", "--since", "2020-01-01").stdout
    assert project.lines("changes", "--since", "0s") == []
    assert "neither a duration" in project.run("changes", "--since", "lately", status=2).stderr


def test_a_removed_page_leaves_the_default_export(watched):
    project, site = watched
    assert project.pages(labelled_too=False).keys() == {site.url + "/", site.url + "/tagged"}


def test_explain_shows_the_change_rate_and_the_next_visit(watched):
    project, site = watched
    explained = project.explain(site.url + "/tagged")
    assert (explained["traffic"], explained["changes_a_day"] > 0, bool(explained["next_visit"])) == (
        "Update-CHK",
        True,
        True,
    )


def test_status_counts_fetches_by_traffic_type(watched):
    project, _ = watched
    assert project.status()[0]["traffic"]["Coverage-GET"] == 3
    assert "Update-CHK" in project.run("status").stdout
