import json
import os
from datetime import datetime

import pytest
import yaml

from silkline.errors import UsageError
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.plugin_loader import load_link_filters, load_page_sinks
from tests.support.local_web import Answer, linking, page, star
from tests.support.manual_pages import blocks, file_named_by

FUSSY = """
import sys
from pathlib import Path

class Filter:
    def reject(self, link):
        if link.url.endswith("/filter-raises"):
            raise KeyError("no such thing")

class Sink:
    def __init__(self, log: Path):
        self.log = log
    def open(self):
        self.log.write_text("open ")
    def write(self, page):
        if page.title == "sink-raises":
            raise OSError("index is down")
        if page.title == "sink-exits":
            sys.exit(3)
    def close(self):
        self.log.write_text(self.log.read_text() + "close")
"""


def test_a_raising_plugin_costs_one_url_until_it_is_mended(web, project):
    names = ["filter-raises", "sink-raises", "sink-exits", "fine", "print"]
    site = web.site({f"/{name}": page(name) for name in [*names, "behind"]})
    site.pages["/"] = page("home", "".join(f'<a href="/{name}">{name.upper()}</a>' for name in names))
    site.pages["/sink-raises"] = page("sink-raises", '<a href="/behind">b</a>')
    (project.folder / "fussy.py").write_text(FUSSY)
    plugins = {
        "link_filters": ["fussy.Filter", {"use": "anchor_text", "options": {"reject": ["Print"]}}],
        "page_sinks": [
            {"use": "fussy:Sink", "options": {"log": "sink.log"}},
            {"use": "jsonl", "options": {"path": "out/p.jsonl"}},
        ],
    }
    project.write(seeds=[site.url + "/"], plugins=plugins)
    assert "the link filter fussy.Filter raised KeyError" in project.crawl().stderr

    assert [project.fate(f"{site.url}/{name}") for name in ("filter-raises", "sink-raises", "print")] == [
        ("rejected", "the link filter fussy.Filter raised KeyError: 'no such thing'"),
        ("failed", "the page sink fussy:Sink raised OSError: index is down"),
        ("rejected", 'the link filter anchor_text: its text holds "print"'),
    ]
    assert {line["title"] for line in project.pages().values()} == {"home", "fine", "behind"}
    assert (project.folder / "sink.log").read_text() == "open close"

    (project.folder / "fussy.py").write_text(FUSSY.replace("-raises", "-mended").replace("-exits", "-mended"))
    project.crawl()
    sunk = [json.loads(line)["url"] for line in (project.folder / "out/p.jsonl").read_text().splitlines()]
    assert sorted(sunk) == sorted(project.pages())
    assert len(sunk) == 6


@pytest.mark.parametrize(
    ("plugins", "words"),
    [
        ("link_filters: [anchor_txt]", 'Did you mean "anchor_text"?'),
        ("link_filters: [no_such_module.Filter]", "No module named 'no_such_module'"),
        ("link_filters: [json.JSONDecoder]", "not a class with a reject() method"),
        (
            "link_filters: [{use: anchor_text, options: {rejct: [a]}}]",
            'unknown key "rejct" in plugins.link_filters[0].options. Did you mean "reject"?',
        ),
        ("link_filters: [{use: anchor_text, options: {reject: {a: b}}}]", "options.reject: "),
        ("page_sinks: [aiohttp.web.StreamResponse]", "has an async method"),
        ("page_sinks: [jsonl]", '"path" is missing'),
    ],
)
def test_a_wrong_plugin_is_reported_with_its_line(project, plugins, words):
    project.file.write_text(f"seeds: [https://a.test/]\nplugins:\n  {plugins}\n")
    crawl_file = CrawlFile(project.file)
    with pytest.raises(UsageError, match=r"crawl\.yaml:3: ") as raised:
        [*load_link_filters(crawl_file), *load_page_sinks(crawl_file)]
    assert words in str(raised.value)


def test_a_sink_that_cannot_open_stops_the_crawl_before_any_request(web, project):
    site = web.site()
    project.write(seeds=[site.url + "/"], plugins={"page_sinks": [{"use": "jsonl", "options": {"path": "."}}]})
    assert "The page sink jsonl could not open" in project.crawl(status=1).stderr
    assert site.hits == []


def test_a_sink_on_a_full_disk_stops_the_crawl_and_loses_nothing(web, project):
    site = web.site(star(3))
    project.write(seeds=[site.url + "/"], plugins={"page_sinks": [{"use": "jsonl", "options": {"path": "/dev/full"}}]})
    assert project.crawl(status=1).stderr.count("the disk is full") == 1
    assert (site.asked(), project.fate(site.url + "/")[0]) == (["/"], "queued")


# The modules that docs/plugins.md shows, each with the crawl file above it.
EXAMPLES = {
    file_named_by(code): (code, yaml.safe_load(text))
    for text, code in zip(blocks("docs/plugins.md", "yaml"), blocks("docs/plugins.md", "python"), strict=True)
}
CRAWLS = [["myplugins.py", "sheets.py", "alerts.py"], ["kitchen.py"]]


def crawl_with(project, modules, *sites):
    assert sorted(EXAMPLES) == sorted(name for each in CRAWLS for name in each), "an example is not run"
    options = {"plugins": {}}
    for name in modules:
        code, example = EXAMPLES[name]
        (project.folder / name).write_text(code)
        options |= example | {"plugins": options["plugins"] | example["plugins"]}
    return project.write(**options | {"seeds": [site.url + "/" for site in sites]}).crawl()


def test_the_manuals_filter_sink_reader_and_listener(web, project):
    site = web.site({"/": linking("/a/b", "/a/b/c/d/e", "/good.csv", "/bad.csv"), "/a/b": page("short")})
    for path, text in {"/good.csv": "quay;crates\nnorth;12", "/bad.csv": '"open;end'}.items():
        site.pages[path] = Answer(text, headers={"Content-Type": "text/csv"})
    guarded = web.site({"/": Answer("Wait", 403, {"cf-mitigated": "challenge"})})
    (project.folder / "mail").write_text('#!/bin/sh\n{ echo "$@"; cat; } > mailed')
    (project.folder / "mail").chmod(0o755)
    project.env["PATH"] = f"{project.folder}{os.pathsep}{project.env['PATH']}"
    crawl_with(project, CRAWLS[0], site, guarded)

    assert sorted((project.folder / "titles.txt").read_text().splitlines()) == ["good.csv", "links", "short"]
    assert "more than 4 path segments" in project.fate(site.url + "/a/b/c/d/e")[1]
    sheet = project.pages()[site.url + "/good.csv"]
    assert (sheet["text"], sheet["details"]["rows"]) == ("quay\tcrates\nnorth\t12", 2)
    assert "it is damaged" in project.fate(site.url + "/bad.csv")[1]
    mailed = (project.folder / "mailed").read_text()
    assert mailed == f"-s Paused: {guarded.host} ops@example.com\nthe site answered with a CAPTCHA"


def test_the_manuals_scorer_classifier_and_policy(web, project):
    others = {f"/{n}": page(f"other {n}") for n in range(3)}
    site = web.site({"/": linking("/menu", *others, "/recipe"), "/menu": page("menu"), **others})
    site.pages["/recipe"] = page("soup", "<h2>Ingredients</h2><p>Two leeks, some water and a pinch of salt.</p>")
    assert "failed with" not in crawl_with(project, CRAWLS[1], site).stderr
    assert project.pages(labelled_too=False).keys() == {site.url + "/recipe"}
    [recipe], [menu] = (project.look("explain", site.url + path) for path in ("/recipe", "/menu"))
    assert (recipe["level"], recipe["evidence"]) == (1, ["its URL says recipe"])
    wait = datetime.fromisoformat(menu["next_visit"]) - datetime.fromisoformat(menu["fetched_at"])
    assert wait.total_seconds() == 3600
