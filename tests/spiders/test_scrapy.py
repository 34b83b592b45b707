"""The same crawl through Scrapy's own command."""

import json

from tests.support.local_web import star
from tests.support.product import BIN, ROOT

SCRAPY = str(BIN / "scrapy")
OWN_PROJECT = """
import scrapy
from scrapy.exceptions import DropItem

ADDONS = {"silkline.addons.FocusedCrawl": 0}
SPIDER_MODULES = ["own"]
ITEM_PIPELINES = {"own.Picky": 300}
TELNETCONSOLE_ENABLED = REMOTE_CONTROL_ENABLED = COOKIES_ENABLED = False

class Picky:
    def process_item(self, item):
        if "/0'" in repr(item):
            raise DropItem("unwanted")
        if "/1'" in repr(item):
            raise ValueError("broken")
        return item

class Own(scrapy.Spider):
    name = "own"
    async def start(self):
        yield scrapy.Request(self.url)
    def parse(self, response):
        yield {"title": response.css("title::text").get()}
"""


def test_from_the_checkout(web, project):
    site, feed = web.site(star(3)), project.folder / "feed.jsonl"
    project.write(seeds=[site.url + "/"])
    done = project.execute(SCRAPY, "crawl", "focused", "-a", f"config={project.file}", "-o", feed, cwd=ROOT)
    assert {json.loads(line)["url"] for line in feed.read_text().splitlines()} == project.pages().keys()
    assert len(project.pages()) == 4
    assert not any(words in done.stderr for words in ("Traceback", "WARNING", "listening"))


def test_from_a_project_with_the_add_on(web, project):
    site = web.site(star(3))
    project.write(seeds=[site.url + "/"])
    (project.folder / "scrapy.cfg").write_text("[settings]\ndefault = own\n")
    (project.folder / "own.py").write_text(OWN_PROJECT)
    project.execute(SCRAPY, "crawl", "focused", "-a", "config=crawl.yaml")
    assert [project.fate(f"{site.url}/{n}")[0] for n in range(3)] == ["skipped", "failed", "stored"]
    own = project.execute(SCRAPY, "crawl", "own", "-a", f"url={site.url}/2", "-o", "-:jsonl")
    assert json.loads(own.stdout) == {"title": "/2"}


def test_a_wrong_crawl_file_gives_its_line_and_no_traceback(project):
    project.file.write_text("seds: x")
    done = project.execute(SCRAPY, "crawl", "focused", "-a", f"config={project.file}", cwd=ROOT, status=2)
    assert 'crawl.yaml:1: unknown key "seds"' in done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr


def test_the_checkout_lists_its_spider(project):
    assert project.execute(SCRAPY, "list", cwd=ROOT).stdout == "focused\n"
