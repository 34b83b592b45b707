"""The quick start and the tutorials, followed to the letter."""

import json

import pytest

from tests.servers.process import free_port
from tests.support.tutorial_runner import TutorialRunner

pytestmark = pytest.mark.slow


def follow(project, name, crawl_file, replacements=()):
    """Run a page of the manual. Return the crawl's pages by title."""
    TutorialRunner(project, {"8000": str(free_port()), **dict(replacements)}).follow(f"docs/{name}.md")
    project.file = project.folder / crawl_file
    return {page["title"]: page for page in project.pages().values()}


def test_the_quick_start(project):
    pages = follow(project, "quick-start", "first.yaml")
    lines = [json.loads(line) for line in (project.folder / "pages.jsonl").read_text().splitlines()]
    assert pages["A record year for seal pups"] in lines
    assert "ninety grey seal pups" in pages["A record year for seal pups"]["text"]
    project.file = project.folder / "mine.yaml"
    assert project.look("check")[0]["ok"]


def test_a_news_site(project):
    pages = follow(project, "tutorials/news-site", "news.yaml")
    assert pages["Brass band seeks a tuba"]["fields"] == {"desk": "Town desk"}
    assert pages["Seal pups galore"]["duplicate_of"] == pages["A record year for seal pups"]["url"]


def test_a_topic(project):
    pages = follow(project, "tutorials/topic", "wildlife.yaml")
    assert pages["Brass band seeks a tuba"]["relevance"] < 0.5 <= pages["海草床重回内湾"]["relevance"]
    assert pages["Treatment works opens its gates for a day"]["relevance"] == 1


def test_watching_for_changes(project):
    pages = follow(project, "tutorials/changes", "notices.yaml")
    assert {title for title, page in pages.items() if not page["gone"]} == {"Notices", "Ferry", "Market"}
    assert pages["Ferry"]["text"].endswith("at eleven.")


def test_a_cluster(project, postgres, opensearch):
    servers = {"postgresql://crawler@localhost/crawl": postgres.new_database(), "http://localhost:9200": opensearch.url}
    pages = follow(project, "tutorials/cluster", "harbour.yaml", servers)
    hits = opensearch.request("GET", "/silkline-harbour/_search?size=100")["hits"]["hits"]
    opensearch.request("DELETE", "/silkline-harbour")  # the server is shared
    assert {hit["_source"]["url"] for hit in hits} == {page["url"] for page in pages.values()}


def test_the_demos_web_names_a_port_that_is_taken(web, project):
    port = web.site(address="127.0.0.1").port
    assert f"port {port}: Address already in use" in TutorialRunner(project, {}).run(
        f"silkline demo --serve {port}", status=1
    )
