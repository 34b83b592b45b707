"""The crawl file's `scrapy:` section, under `silkline crawl`, `silkline check` and `scrapy crawl`."""

import json

import pytest

from silkline.crawl.section_checks import check_section, misspellings, require_shareable_outputs
from silkline.errors import UsageError
from silkline.rules.crawl_file import CrawlFile
from tests.support.local_web import star
from tests.support.product import BIN

MINE = """
import logging, os
from pathlib import Path
from scrapy import signals
from twisted.internet import reactor  # as older plugins do
from silkline.spiders.focused import FocusedSpider

def note(line):
    with Path(__file__).with_name("notes").open("a") as notes:
        notes.write(line + "\\n")

class Recorder:
    def process_item(self, item):
        note(type(self).__name__)
        return item

class Other(Recorder): ...

class Signer:
    def __init__(self, key):
        self.key = key

    @classmethod
    def from_crawler(cls, crawler):
        logging.getLogger("scrapy_signer").warning("signing with %s", crawler.settings["SIGNING"]["with"])
        logging.getLogger("scrapy.pipelines.files").warning("a file is missing")
        return cls(crawler.settings["SIGNING"]["with"])

    def process_request(self, request):
        request.headers["X-Key"] = self.key

class Counter:
    @classmethod
    def from_crawler(cls, crawler):
        counter = cls()
        counter.crawler = crawler
        crawler.signals.connect(counter.closed, signals.spider_closed)
        return counter

    def closed(self, spider):
        capacity = self.crawler.settings["CONCURRENT_REQUESTS"]
        items = self.crawler.stats.get_value("item_scraped_count")
        note(f"{spider.name} {capacity} {items}")

class Broken:
    @classmethod
    def from_crawler(cls, crawler):
        raise ValueError(f"no connection to {crawler.settings['DATABASE']}")

class Addon:
    def update_settings(self, settings):
        settings["EXTENSIONS"]["mine.Counter"] = 0

class Prices(FocusedSpider):
    name = "prices"
    custom_settings = {"ITEM_PIPELINES": {"mine.Other": 310}}
"""


@pytest.fixture
def notes(project):
    (project.folder / "mine.py").write_text(MINE)
    return lambda: (project.folder / "notes").read_text().splitlines()


def feed_urls(path):
    return sorted(json.loads(line)["url"] for line in path.read_text().splitlines())


def test_components_feeds_and_the_spider_run_from_another_folder(web, project, notes, tmp_path_factory):
    site, elsewhere = web.site(star(3)), tmp_path_factory.mktemp("elsewhere")
    project.env["KEY"] = "open sesame"
    section = {
        "SILKLINE_SPIDER": "mine.Prices",
        "ITEM_PIPELINES": {"mine.Recorder": 300},
        "DOWNLOADER_MIDDLEWARES": {"mine.Signer": 543},
        "SIGNING": {"with": "${KEY}"},
        "ADDONS": {"mine.Addon": 0},
        "CONCURRENT_REQUESTS": 7,
        "FEEDS": {"out/%(name)s.jsonl": {"format": "jsonlines"}},
    }
    project.write(seeds=[site.url + "/"], scrapy=section)
    done = project.execute(str(BIN / "silkline"), "crawl", str(project.file), cwd=elsewhere)
    assert set(notes()) == {"Recorder", "Other", "prices 7 4"}
    assert {hit.headers["x-key"] for hit in site.hits if hit.path != "/robots.txt"} == {"open sesame"}
    assert feed_urls(project.folder / "out/prices.jsonl") == sorted(project.pages())
    assert json.loads((project.folder / "out/prices.jsonl").read_text().splitlines()[0])["title"] == "links"
    assert not list(elsewhere.iterdir())
    assert "signing with ***\na file is missing\n" in done.stderr
    assert "no effect" not in done.stderr

    project.crawl("--capacity", "3")
    assert notes()[-1].startswith("prices 3 ")


def test_workers_share_a_feed_and_warn_once(web, project, notes):
    site = web.site(star(12, delay=0.4))
    section = {"EXTENSIONS": {"mine.Counter": 0}, "FEEDS": {"pages.jsonl": None}, "USER_AGENT": "other"}
    project.write(seeds=[site.url + "/"], politeness={"connections": 1}, scrapy=section)
    done = project.crawl("--workers", "2")
    assert len(notes()) == 2
    assert feed_urls(project.folder / "pages.jsonl") == sorted(project.pages())
    assert done.stderr.count("USER_AGENT: use politeness.user_agent.") == 1


def test_the_log_settings_give_scrapys_log_without_secrets(web, project):
    site = web.site(star(1))
    project.env["PASS"] = "back\\slash"
    project.write(seeds=[site.url + "/"], scrapy={"LOG_FILE": "logs/a.log", "MAIL_PASS": "${PASS}", "JOBDIR": "job"})
    shown, log = project.crawl().stderr, (project.folder / "logs/a.log").read_text()
    assert "'item_scraped_count': 2" in log
    assert "'MAIL_PASS': '***'" in log
    assert ("JOBDIR: " in log, "JOBDIR: " in shown, "item_scraped_count" in shown) == (True, True, False)

    project.write(seeds=[site.url + "/"], scrapy={"LOG_LEVEL": "INFO", "JOBDIR": "job"})
    shown = project.crawl().stderr
    assert (shown.count("Dumping Scrapy stats"), shown.count("JOBDIR: ")) == (1, 1)


@pytest.mark.parametrize(
    ("arguments", "pipelines"), [([], {"Recorder", "Other"}), (["-s", 'ITEM_PIPELINES={"mine.Other": 1}'], {"Other"})]
)
def test_under_scrapy_dicts_merge_and_the_command_line_wins(web, project, notes, arguments, pipelines):
    site = web.site(star(1))
    (project.folder / "scrapy.cfg").write_text("[settings]\ndefault = own\n")
    (project.folder / "own.py").write_text(
        "ADDONS = {'silkline.addons.FocusedCrawl': 0}\nITEM_PIPELINES = {'mine.Other': 1}\nCONCURRENT_REQUESTS = 5"
    )
    section = {"ITEM_PIPELINES": {"mine.Recorder": 2}, "ADDONS": {"mine.Addon": 1}, "CONCURRENT_REQUESTS": 7}
    project.write(seeds=[site.url + "/"], scrapy=section | {"FEEDS": {"a.jsonl": {}}})
    project.execute(BIN / "scrapy", "crawl", "focused", "-a", "config=crawl.yaml", "-o", "b.jsonl", *arguments)
    assert set(notes()) == pipelines | {"focused 7 2"}
    assert feed_urls(project.folder / "a.jsonl") == feed_urls(project.folder / "b.jsonl") == sorted(project.pages())


def with_section(folder, text, **options):
    (folder / "news.yaml").write_text(f"seeds: [http://127.0.0.1:1/]\nscrapy:\n  {text}\n")
    return CrawlFile(folder / "news.yaml", **options)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("item_pipelines: {}", 'written in capitals. Did you mean "ITEM_PIPELINES"?'),
        ("[ITEM_PIPELINES]", "scrapy: expected keys and values"),
        ("ITEM_PIPELINES: [json.JSONEncoder]", "expected import paths with their order numbers"),
        ("ITEM_PIPELINES: {json.JSONEncoder: None}", "or null to switch the component off"),
        ("ITEM_PIPELINES: {absent.Editor: 1}", "did not load: ModuleNotFoundError: No module named 'absent'"),
        ("EXTENSIONS: {json.Absent: 1}", "doesn't define any object named 'Absent'"),
        ("ADDONS: {Editor: 1}", "expected an import path"),
        ("ADDONS: {os.path: 1}", '"os.path" is not a class'),
        ("FEEDS: out.jsonl", "expected files with their options"),
        ("FEEDS: {out.jsonl: jsonlines}", "expected the feed's options"),
        ("FEEDS: {out.jsonl: {item_classes: [absent.Price]}}", '"absent.Price" did not load'),
        ("FILES_STORE: [files]", "expected text"),
        ("CLOSESPIDER_ITEMCOUNT: many", "expected a number"),
        ("HTTPCACHE_ENABLED: yes", "expected true or false"),
        ("LOG_LEVEL: info", "expected DEBUG, INFO"),
        ("MAIL_PASS: ${NOT_SET_ANYWHERE}", "the environment variable NOT_SET_ANYWHERE is not set"),
    ],
)
def test_a_mistake_is_reported_with_its_line(tmp_path, text, message):
    with pytest.raises(UsageError, match=r"news\.yaml:[23]: scrapy") as raised:
        check_section(with_section(tmp_path, text))
    assert message in str(raised.value)


@pytest.mark.parametrize("verb", ["check", "crawl"])
def test_the_commands_refuse_a_wrong_spider_before_making_a_store(project, verb):
    project.file.write_text("seeds: [http://127.0.0.1:1/]\nscrapy:\n  SILKLINE_SPIDER: scrapy.Spider\n")
    assert (
        'crawl.yaml:3: scrapy.SILKLINE_SPIDER: "scrapy.Spider" is not a subclass' in project.run(verb, status=2).stderr
    )
    assert not (project.folder / "silkline-data").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("FEEDS: {a.txt: {format: jsonline}}", '"jsonline" is not a feed format. Did you mean "jsonlines"?'),
        ("LOG_FILE: crawl.yaml/log", "cannot be written"),
    ],
)
def test_a_crawl_does_not_start_without_its_outputs(web, project, text, message):
    site = web.site(star(1))
    project.file.write_text(f"seeds: [{site.url}/]\nscrapy:\n  {text}\n")
    assert message in project.crawl(status=2).stderr
    assert not site.hits


def test_a_component_that_cannot_start_shows_its_error_without_secrets(web, project, notes):
    project.env["KEY"] = "open sesame"
    project.write(seeds=[web.site().url], scrapy={"EXTENSIONS": {"mine.Broken": 0}, "DATABASE": "${KEY}"})
    shown = project.execute(*project.command("crawl"), status=1).stderr
    assert "ValueError: no connection to ***\n" in shown
    assert "sesame" not in shown


def test_only_a_near_miss_of_a_settings_name_is_warned_of(tmp_path):
    names = ["ITEM_PIPELINE", "SPIDERMON_ENABLED", "MONGO_URI", "IMAGES_THUMBS", "DELTAFETCH_ENABLED", "ZYTE_API_KEY"]
    [warning] = misspellings(with_section(tmp_path, "\n  ".join(f"{name}: 1" for name in names)))
    assert warning.endswith('news.yaml:3: Scrapy has no setting "ITEM_PIPELINE". Did you mean "ITEM_PIPELINES"?')


@pytest.mark.parametrize("feed", ["a.json: {}", "a.csv: {}", "a.jsonl: {overwrite: true}", "'s3://b/a.jsonl': {}"])
def test_a_feed_that_workers_would_spoil_is_refused(tmp_path, feed):
    with pytest.raises(UsageError, match="several workers would spoil this feed"):
        require_shareable_outputs(with_section(tmp_path, f"FEEDS: {{{feed}}}"))


def test_variables_are_read_only_for_fetching(tmp_path, monkeypatch):
    text = "FEEDS: {'ftp://me:${PASS}@127.0.0.1/a.jl': {fields: ['${PASS}']}}"
    assert "${PASS}" in str(with_section(tmp_path, text, fetching=False).options.scrapy)
    monkeypatch.setenv("PASS", "x")
    assert with_section(tmp_path, text).options.scrapy == {"FEEDS": {"ftp://me:x@127.0.0.1/a.jl": {"fields": ["x"]}}}


def test_an_edit_of_the_section_is_no_edit_of_the_rules(tmp_path):
    def digests(text):
        file = with_section(tmp_path, text)
        return file.judging_digest([]), file.access_digest(), file.planning_digest(), file.reading_digest()

    assert digests("") == digests("CLOSESPIDER_TIMEOUT: 5")
