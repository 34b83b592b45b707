"""`silkline demo`."""

import re

import pytest

from tests.support.product import BIN
from tests.support.tutorial_runner import TutorialRunner

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def parts(module_web, module_project):
    """The demo's output, by the name of each part. It runs beside the folder of an earlier demo."""
    web, project = module_web, module_project
    (project.folder / "silkline-demo").mkdir()
    project.env["http_proxy"] = web.site().url  # it knows none of the pages
    shown = project.execute(BIN / "silkline", "demo").stdout
    return dict(re.findall(r"^([A-Z]\w+)\. (.*?)\n\n(?=[A-Z]\w+\. |\Z)", shown + "\n", re.M | re.S))


def test_the_parts_come_in_order(parts):
    assert list(parts) == ["Rules", "Topic", "Reprints", "Traps", "Ranks", "Search", "Next"]


def test_rules_shows_why_links_were_not_stored(parts):
    assert all(words in parts["Rules"] for words in ("deny matches", "robots.txt disallows it", "HTTP 301"))


def test_topic_shows_pages_on_and_off_the_topic(parts):
    assert re.search(r"^0\.[5-9]\d .* 海草床重回内湾", parts["Topic"], re.M)
    assert re.search(r"^0\.[0-4]\d .* (Sport|Town|Harbour) desk", parts["Topic"], re.M)


def test_reprints_shows_partial_duplicates(parts):
    assert len(re.findall(r"page \d\) +partial +How the bay", parts["Reprints"])) == 3


def test_traps_shows_the_calendar(parts):
    assert "/events/?month was cut off" in parts["Traps"]


def test_ranks_shows_the_most_cited_page(parts):
    assert "How the bay" in parts["Ranks"].splitlines()[2]


def test_search_shows_a_result_with_its_duplicate(parts):
    assert "Also at http://localhost" in parts["Search"]


def test_the_folder_of_an_earlier_demo_is_left_alone(parts, module_project):
    earlier = module_project.folder / "silkline-demo"
    assert "silkline serve silkline-demo-2/gazette.yaml" in parts["Next"]
    assert list(earlier.iterdir()) == []


def test_the_suggested_commands_work(parts, module_project):
    *looks, _ = re.findall(r"^  (silkline (?!serve).*)", parts["Next"], re.M)
    search, rank, explain, export = map(TutorialRunner(module_project, {}).run, looks)
    assert all("/oysters.html" in each for each in (search, rank, export))
    assert "fetched and stored" in explain
