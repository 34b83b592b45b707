"""The manual's examples work."""

import json
import re
from urllib.request import ProxyHandler, build_opener

import pytest

from silkline.rules.crawl_file import CrawlFile
from silkline.rules.plugin_loader import load_link_filters, load_page_sinks
from silkline.rules.rule_tests import run_rule_tests
from tests.support.local_web import article, linking, page, paragraphs
from tests.support.manual_pages import PAGES, blocks, file_named_by
from tests.support.product import BIN, ROOT, wait_until
from tests.support.tutorial_runner import TutorialRunner


def crawl_files(name):
    """Each YAML block of a page; one that adds to a file comes with what that held before."""
    saved = {}
    for block in blocks(name, "yaml"):
        file = file_named_by(block)
        saved[file] = saved[file] + block if block.startswith("# add to") else block
        yield saved[file]


EXAMPLES = {path.name: path.read_text() for path in sorted(ROOT.glob("rules/*.yaml"))}
EXAMPLES["compose"] = (ROOT / "deploy/crawl.yaml").read_text()
for name in sorted(PAGES.keys() - {"docs/plugins.md"}):  # test_plugins.py runs those
    EXAMPLES |= {f"{name}-{n}": text for n, text in enumerate(crawl_files(name))}
FAILING_ON_PURPOSE = "docs/tutorials/news-site.md-0"


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_crawl_file_is_valid(project, name):
    project.file.write_text(EXAMPLES[name])
    crawl_file = CrawlFile(project.file, fetching=False)
    assert any(run_rule_tests(crawl_file)) == (name == FAILING_ON_PURPOSE)
    assert len([*load_link_filters(crawl_file), *load_page_sinks(crawl_file)]) == EXAMPLES[name].count("- use:")


@pytest.mark.slow
def test_the_readmes_crawl_file_and_commands(web, project):
    story, reprint = "/2026/12/25/cells.html", "/2026/12/26/cells.html"
    texts = ['<p class="byline">Science desk</p>', "A solid battery holds no liquid.", *paragraphs("cells", 4)]
    site = web.site({"/": linking("/science/", "/ads/"), "/science/": linking(story, reprint)})
    site.pages |= dict.fromkeys([story, reprint], article("Cells", texts))
    host = {"https://news.example.com": site.url, r"https://news\.example\.com": site.url, r"\.com": str(site.port)}
    reader = TutorialRunner(project, host | {" URL": f" {site.url}/ads/"})
    reader.save(reader.adapted(blocks("README.md", "yaml")[0]) + "politeness: {delay: 0s}\n")
    lines = [line.partition("#")[0].strip() for line in reader.adapted(blocks("README.md", "sh")[0]).splitlines()]
    crawl, status, explain, watch, changes, search, duplicates, export, serve = lines

    assert "Finished: 4 new pages" in reader.run(crawl)
    assert "4 stored" in reader.run(status)
    assert "deny matches" in reader.run(explain)
    reader.start(watch)
    wait_until(lambda: "running with 1 worker" in reader.run(status))
    assert reader.run(changes).count(f"new      {site.url}") == 4
    assert "A solid battery holds no liquid." in reader.run(search)
    assert all(words in reader.run(duplicates) for words in ("exact", story, reprint))
    reader.run(export)
    pages = map(json.loads, (project.folder / "pages.jsonl").read_text().splitlines())
    assert [each["fields"] for each in pages if each["title"] == "Cells"] == [{"author": "Science desk"}]
    reader.start(f"{serve} --port 0")
    wait_until(lambda: "until Ctrl-C" in project.log().partition("The dashboard")[2])
    with build_opener(ProxyHandler({})).open(re.search(r"is at (\S+)", project.log())[1]) as dashboard:
        assert site.host in dashboard.read().decode()
    reader.press_ctrl_c()


def test_the_news_portal_example_crawls_channels_and_articles(web, project):
    story, later = "/26/1225/08/A1.html", "/26/1224/09/B2.html"
    site = web.site(
        {
            "/": linking("/world/", "/ads/", "/login", "/26/0101/00/FRONT.html"),
            "/world/": linking(story, "/world/2.html"),
            "/world/2.html": linking(later),
            story: page("story", '<p class="byline">World desk</p><a href="/26/0101/00/RELATED.html">More</a>'),
            later: page("later"),
        }
    )
    text = (
        EXAMPLES["news-portal.yaml"].replace(r"https://news\.example\.com", site.url).replace(r"\.com", str(site.port))
    )
    project.file.write_text(text.replace("https://news.example.com", site.url).replace("delay: 2s", "delay: 0s"))
    project.crawl()
    assert sorted(site.asked()) == sorted(site.pages)
    assert project.pages()[site.url + story]["fields"] == {"author": "World desk", "section": None}


def test_the_deduplicator_example_prints_what_it_says(project):
    example = blocks("docs/duplicates.md", "python")[0]
    assert project.execute(BIN / "python", "-c", example).stdout.strip() == example.rpartition("# ")[2].strip()
