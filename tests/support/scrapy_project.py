"""An ordinary Scrapy project with the add-on FocusedCrawl, around a crawl file."""

import json
from textwrap import dedent

from tests.support.product import BIN

SCRAPY = str(BIN / "scrapy")
_PREAMBLE = """
import json

import scrapy
from scrapy import signals
from scrapy.exceptions import CloseSpider, DontCloseSpider, DropItem, IgnoreRequest

from silkline.spiders import FocusedSpider


def note(*values):
    with open("notes.jsonl", "a") as notes:
        print(json.dumps(values[0] if len(values) == 1 else values), file=notes)


class StatsFile:
    @classmethod
    def from_crawler(cls, crawler):
        self = cls()
        self.stats = crawler.stats
        crawler.signals.connect(self.write, signals.engine_stopped)
        return self

    def write(self):
        with open("stats.json", "w") as file:
            json.dump(self.stats.get_stats(), file, default=str)
"""


class ScrapyProject:
    """Its code is the module `mine`, where `note(value)` keeps a value for the test."""

    def __init__(self, project):
        self.project, self.folder = project, project.folder
        (self.folder / "scrapy.cfg").write_text("[settings]\ndefault = my_settings\n")
        project.env["PYTHONDONTWRITEBYTECODE"] = "1"  # tests edit a module within the second
        self.write("")

    def write(self, code, **settings):
        settings = {
            "ADDONS": {"silkline.addons.FocusedCrawl": 0},
            "SPIDER_MODULES": ["mine"],
            "EXTENSIONS": {"mine.StatsFile": 0},
            "LOG_LEVEL": "INFO",
            **settings,
        }
        (self.folder / "my_settings.py").write_text("".join(f"{key} = {value!r}\n" for key, value in settings.items()))
        (self.folder / "mine.py").write_text(_PREAMBLE + dedent(code))
        return self

    def command(self, spider="focused", *arguments):
        return [SCRAPY, "crawl", spider, "-a", "config=crawl.yaml", "-o", "items.jsonl", *arguments]

    def crawl(self, spider="focused", *arguments, status=0):
        """Run the spider, and return its log."""
        return self.project.execute(*self.command(spider, *arguments), status=status).stderr

    def start(self, spider="focused"):
        return self.project.start(command=self.command(spider))

    def items(self):
        return self._lines("items.jsonl")

    def own_items(self):
        return [item for item in self.items() if "text_hash" not in item]

    def notes(self):
        return self._lines("notes.jsonl")

    def stats(self):
        return json.loads((self.folder / "stats.json").read_text())

    def _lines(self, name):
        path = self.folder / name
        return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def errors_in(log):
    return [line.partition("ERROR: ")[2] for line in log.splitlines() if "] ERROR: " in line]
