"""The focused spider under Scrapy's own commands."""

import json

import pytest

from tests.support.local_web import linking, moved, new_address, page, robots, star
from tests.support.product import ROOT
from tests.support.scrapy_project import SCRAPY

HEADINGS = """
class Headings(FocusedSpider):
    name = "headings"

    def parse_page(self, response, page):
        yield {"seen": page["title"]}
"""
PLAIN = """
class Plain(scrapy.Spider):
    name = "plain"

    async def start(self):
        yield scrapy.Request(self.url)

    def parse(self, response):
        yield {"title": response.css("title::text").get()}
"""


def test_crawl_from_the_checkout(web, project):
    site, feed = web.site(star(3)), project.folder / "feed.jsonl"
    project.write(seeds=[site.url + "/"])
    done = project.execute(SCRAPY, "crawl", "focused", "-a", f"config={project.file}", "-o", feed, cwd=ROOT)
    assert {json.loads(line)["url"] for line in feed.read_text().splitlines()} == project.pages().keys()
    assert len(project.pages()) == 4
    assert not any(words in done.stderr for words in ("Traceback", "WARNING", "listening"))


def test_the_add_on_leaves_other_spiders_alone(web, project, scrapy_project):
    site = web.site(star(1))
    scrapy_project.write(PLAIN, TELNETCONSOLE_ENABLED=False, REMOTE_CONTROL_ENABLED=False)
    done = project.execute(SCRAPY, "crawl", "plain", "-a", f"url={site.url}/0", "-o", "-:jsonl")
    assert json.loads(done.stdout) == {"title": "/0"}
    assert [hit.path for hit in site.hits] == ["/0"]


def test_a_wrong_crawl_file_gives_its_line_and_no_traceback(project):
    project.file.write_text("seds: x")
    done = project.execute(SCRAPY, "crawl", "focused", "-a", f"config={project.file}", cwd=ROOT, status=2)
    assert 'crawl.yaml:1: unknown key "seds"' in done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr


def test_the_checkout_lists_its_spider(project):
    assert project.execute(SCRAPY, "list", cwd=ROOT).stdout == "focused\n"


def test_parse_fetches_its_one_url_and_stores_nothing(web, project, scrapy_project):
    site = web.site(star(3) | {"/old": moved("/new"), "/new": page("new", linking("/0"))})
    rules = [{"follow": ".", "fields": {"sentence": {"css": "main > p"}}}]
    project.write(
        seeds=[site.url + "/"],
        rules=rules,
        plugins={"page_sinks": [{"use": "jsonl", "options": {"path": "sink.jsonl"}}]},
    )
    scrapy_project.write(HEADINGS)
    arguments = ["--spider", "headings", "-a", "config=crawl.yaml", "--nocolour", "--pipelines"]
    printed = project.execute(SCRAPY, "parse", *arguments, site.url + "/old").stdout
    assert "{'seen': 'new'}" in printed
    assert "'sentence': 'This is the page called new" in printed
    assert site.asked() == ["/old", "/new"]
    assert not [*project.folder.glob("silkline-data"), *project.folder.glob("sink.jsonl")]


def test_parse_trusts_the_typed_host_and_none_that_a_page_names(web, project, scrapy_project):
    private = web.site({"/": page("private")}, address=new_address(allowed=False))
    site = web.site({"/": linking(private.url + "/")}, address=new_address(allowed=False))
    scrapy_project.write(HEADINGS + "        yield from response.follow_all(css='a')")
    project.execute(SCRAPY, "parse", "--spider", "headings", "--depth", "2", site.url + "/")
    assert (site.asked(), private.hits) == (["/"], [])


@pytest.mark.parametrize("config", [[], ["-s", "SILKLINE_CONFIG=crawl.yaml"]])
def test_shell_fetches_as_the_crawl_would(web, project, scrapy_project, config):
    site = web.site(
        star(2) | {"/robots.txt": robots("User-agent: *\nDisallow: /1")}, address=new_address(allowed=False)
    )
    project.write(seeds=[site.url + "/"], politeness={"user_agent": "from-the-file/1.0"})
    code = f"response.css('title::text').get(), spider.name, fetch('{site.url}/1')"
    done = project.execute(SCRAPY, "shell", "--spider", "focused", *config, site.url + "/0", "-c", code)
    assert done.stdout == "('/0', 'focused', None)\n"
    assert site.asked() == ["/0"]
    assert site.hits[-1].headers["user-agent"].startswith("from-the-file" if config else "silkline")
    assert not list(project.folder.glob("silkline-data"))
