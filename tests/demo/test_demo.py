"""`silkline demo`."""

import re

import pytest

from tests.support.product import BIN
from tests.support.tutorial_runner import Reader


@pytest.mark.slow
def test_the_demo_shows_each_part_and_its_commands_work(web, project):
    earlier = project.folder / "silkline-demo"
    earlier.mkdir()
    project.env["http_proxy"] = web.site().url  # it knows none of the pages
    shown = project.execute(BIN / "silkline", "demo").stdout
    parts = dict(re.findall(r"^([A-Z]\w+)\. (.*?)\n\n(?=[A-Z]\w+\. |\Z)", shown + "\n", re.M | re.S))
    assert list(parts) == ["Rules", "Topic", "Reprints", "Traps", "Ranks", "Search", "Next"]
    assert all(words in parts["Rules"] for words in ("deny matches", "robots.txt disallows it", "HTTP 301"))
    assert re.search(r"^0\.[5-9]\d .* 海草床重回内湾", parts["Topic"], re.M)
    assert re.search(r"^0\.[0-4]\d .* (Sport|Town|Harbour) desk", parts["Topic"], re.M)
    assert len(re.findall(r"page \d\) +partial +How the bay", parts["Reprints"])) == 3
    assert "/events/?month was cut off" in parts["Traps"]
    assert "How the bay" in parts["Ranks"].splitlines()[2]
    assert "Also at http://localhost" in parts["Search"]
    assert "silkline serve silkline-demo-2/gazette.yaml" in parts["Next"]
    assert list(earlier.iterdir()) == []
    *looks, _ = re.findall(r"^  (silkline (?!serve).*)", parts["Next"], re.M)
    search, rank, explain, export = map(Reader(project, {}).run, looks)
    assert all("/oysters.html" in each for each in (search, rank, export))
    assert "fetched and stored" in explain
