"""The Duplicates add-on, in a Scrapy project with its own spiders."""

import asyncio
import json
import sys
from types import SimpleNamespace

import pytest
from scrapy import Spider
from scrapy.settings import Settings

from silkline.pipelines.own_items import DuplicateItemPipeline
from tests.support.local_web import article, link_list, paragraphs
from tests.support.product import BIN

STORY = paragraphs("story", 9)

OWN_PROJECT = """
import scrapy

ADDONS = {"silkline.addons.Duplicates": 0}
SILKLINE_TEXT_FIELD, SILKLINE_ID_FIELD = "body", "address"
SPIDER_MODULES = ["own"]
TELNETCONSOLE_ENABLED = REMOTE_CONTROL_ENABLED = False

class Stories(scrapy.Spider):
    name = "stories"
    async def start(self):
        yield scrapy.Request(self.url)
    def parse(self, response):
        yield {"address": response.url, "body": response.css("p::text").getall()}
        yield {"note": "no text"}
        yield from response.follow_all(css="a")
"""


@pytest.mark.parametrize(
    ("settings", "kinds"), [([], [None, "partial"]), (["-s", "SILKLINE_DROP="], [None, "exact", "partial"])]
)
def test_the_add_on_for_other_spiders(web, project, settings, kinds):
    site = web.site({"/": article("Story", STORY, link_list("/copy")), "/part": article("Part", STORY[:3])})
    site.pages["/copy"] = article("Story", STORY, link_list("/part"))
    (project.folder / "own.py").write_text(OWN_PROJECT)
    project.env |= {"SCRAPY_SETTINGS_MODULE": "own", "PYTHONPATH": str(project.folder)}
    done = project.execute(BIN / "scrapy", "crawl", "stories", "-a", f"url={site.url}/", "-o", "out.jsonl", *settings)
    items = [json.loads(line) for line in (project.folder / "out.jsonl").read_text().splitlines()]
    assert [item["duplicate_kind"] for item in items if "body" in item] == kinds
    assert done.stderr.count('An item has no "address"') == 1


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"SILKLINE_DROP": "exact,nearly"}, '"nearly" is not a kind'),
        ({"SILKLINE_LINKS": "mysql://db/a"}, "postgresql://"),
    ],
)
def test_a_wrong_setting_of_the_add_on_ends_scrapy_at_its_start_with_a_message(monkeypatch, caplog, settings, cause):
    async def start():
        with pytest.raises(SystemExit, match="2"):
            DuplicateItemPipeline.from_crawler(SimpleNamespace(settings=Settings(settings), spider=Spider("stories")))

    monkeypatch.setitem(sys.modules, "scrapy.cmdline", None)
    asyncio.run(start())
    assert cause in caplog.text
