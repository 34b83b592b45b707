"""`silkline.Crawl` takes a file or a dict, and returns what the commands print."""

import contextlib
import datetime
import io
import sys
from pathlib import Path

import pytest

from silkline import Crawl, SilklineError, UsageError
from tests.support.local_web import ALLOWED_RANGE, Web, article, linking, paragraphs, star
from tests.support.manual_pages import blocks
from tests.support.product import Project

SEEDS = ["https://example.com/"]


@pytest.fixture(scope="module")
def crawled(tmp_path_factory):
    project, log = Project(tmp_path_factory.mktemp("library")), io.StringIO()
    with Web() as web, contextlib.redirect_stderr(log):
        site = web.site(star(3) | {"/2": "<html></html>"})
        crawl = Crawl(project.write(seeds=[site.url + "/"]).file)
        return project, site.url, crawl, crawl.run(verbose=True), log.getvalue()


def test_run_returns_the_summary_and_logs_to_a_replaced_stderr(crawled):
    project, url, _, summary, log = crawled
    assert (summary["ended"], summary["new_pages"], summary["labelled"]["low_quality"]) == ("finished", 4, 1)
    assert summary.keys() == project.lines("crawl")[0].keys()
    assert f"{url}/1" in log
    assert "Finished: 4 new pages" in log


def test_reading_gives_what_the_commands_print(crawled):
    project, url, crawl, *_ = crawled
    cursor = next(crawl.pages())["cursor"]
    pairs = [
        (list(crawl.pages()), ["export"]),
        (
            list(crawl.pages(cursor, all=True, html=True, markdown=True)),
            ["export", "--after", cursor, "--all", "--html", "--markdown"],
        ),
        (crawl.search("sentence"), ["search", "sentence"]),
        (
            crawl.search("sentence", limit=2, page=2, explain=True),
            ["search", "sentence", "--limit", "2", "--page", "2", "--explain"],
        ),
        ([crawl.explain(f"{url}/1")], ["explain", f"{url}/1"]),
        (crawl.status(), ["status"]),
    ]
    for records, command in pairs:
        assert records
        assert repr(records) == repr(project.look(*command))  # an enum or a tuple would show in `repr`


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda crawl: list(crawl.pages("yesterday")), '"yesterday" is not a cursor'),
        (lambda crawl: list(crawl.pages(999)), "The cursor 999 is not from this store"),
        (lambda crawl: crawl.search("a", limit=1001), "limit must be a whole number from 1 to 1,000, not 1001"),
        (lambda crawl: crawl.search("a", page=0), "page must be a whole number of at least 1, not 0"),
        (lambda crawl: crawl.run(workers="2"), "workers must be a whole number"),
        (lambda crawl: crawl.explain("no url"), '"no url" is not a URL'),
    ],
)
def test_a_bad_argument_is_named(crawled, call, message):
    with pytest.raises(UsageError, match=message):
        call(crawled[2])


def test_a_crawl_that_has_not_run_is_empty_and_leaves_no_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    crawl = Crawl({"seeds": SEEDS})
    assert (list(crawl.pages()), crawl.search("a"), crawl.status()) == ([], [], [])
    assert crawl.explain("example.com")["reason"] == "a seed, which no run has taken up yet"
    assert list(tmp_path.iterdir()) == []


def test_a_crawl_that_was_not_migrated_is_not_taken_for_empty(crawled, monkeypatch):
    monkeypatch.chdir(crawled[0].folder)
    with pytest.raises(SilklineError, match="still in its embedded store"):
        Crawl({"name": "crawl", "seeds": SEEDS, "store": {"links": "sqlite:///other.db"}}).status()


def holding_itself():
    config = {"seeds": SEEDS}
    config["sites"] = config
    return config


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({}, '<dict>: "seeds" is missing.'),
        ({"seeds": SEEDS, "limits": {"dept": 1}}, '<dict>: unknown key "dept" in limits. Did you mean "depth"?'),
        ({"seeds": SEEDS, "rules": [{"follow": "("}]}, "<dict>: rules[0].follow: "),
        ({"seeds": SEEDS, "recrawl": {"min": datetime.timedelta(1)}}, "<dict>: recrawl.min: expected text, a finite"),
        ({"seeds": SEEDS, "weight": float("nan")}, "<dict>: weight: expected text, a finite number"),
        ({"seeds": SEEDS, "sites": {1: {}}}, "<dict>: sites: expected text as a key, not int."),
        ({"seeds": SEEDS, "plugins": {"page_sinks": [Web]}}, "<dict>: plugins.page_sinks[0]: name a class by its"),
        (holding_itself(), "<dict>: the values nest too deeply"),
        (SEEDS, "Crawl takes the path of a crawl file or a dict, not list."),
        ("missing.yaml", "missing.yaml: no such file."),
    ],
)
def test_a_mistake_in_the_configuration_is_named(config, message):
    with pytest.raises(UsageError) as raised:
        Crawl(config)
    assert str(raised.value).startswith(message)


@pytest.mark.parametrize(
    ("config", "name"),
    [
        ({"seeds": ("https://www.example.com:8443/a", "https://example.org/")}, "example.com"),
        ({"seeds": [{"file": Path("lists/my shops.txt")}]}, "my-shops"),
        ({"seeds": SEEDS, "name": "news"}, "news"),
    ],
)
def test_a_dict_is_named_after_its_first_seed(config, name):
    assert repr(Crawl(config)) == f"<Crawl '{name}' in {Path.cwd()}>"


def test_a_dict_keeps_its_folder_and_its_values(web, tmp_path, monkeypatch):
    site = web.site({"/": linking()})
    (tmp_path / "seeds.txt").write_text(site.url)
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path)
    config = {"seeds": [{"file": "seeds.txt"}], "network": {"allow": [ALLOWED_RANGE]}, "politeness": {"delay": "0s"}}
    crawl = Crawl(config)
    config["seeds"].clear()
    monkeypatch.chdir("elsewhere")
    assert crawl.run()["new_pages"] == 1
    assert (tmp_path / "silkline-data/seeds/crawl.db").exists()


@pytest.mark.slow
def test_the_manuals_examples_run_as_scripts_without_a_main_guard(web, project):
    story = article("Cells", ["A solid battery holds no liquid.", *paragraphs("cells", 4)])
    site = web.site({"/": linking("/cells"), "/cells": story})
    example = blocks("docs/python.md", "python")[0].replace("https://example.com", site.url)
    (project.folder / "example.py").write_text(example.replace('{"seeds"', '{"politeness": {"delay": "0s"}, "seeds"'))
    lines = project.execute(sys.executable, "example.py").stdout.splitlines()
    assert lines[:3] == ["2 new pages", f"{site.url}/ links", f"{site.url}/cells Cells"]
    assert "A solid battery" in lines[3]
    assert lines[4].startswith("no fetched page links to it")
    assert lines[5:] == ["0 pages since"]

    project.write(seeds=[site.url + "/"]).file.rename(project.folder / "news.yaml")
    [example] = [block for block in blocks("README.md", "python") if "silkline.Crawl" in block]
    printed = project.execute(sys.executable, "-c", f"{example}print(titles, hits[0]['title'])").stdout
    assert printed == "['links', 'Cells'] Cells\n"
