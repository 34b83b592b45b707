"""When a crawl starts readers, that they end with it, and that they change nothing in what is stored."""

import signal
import time
from contextlib import closing, suppress

import psutil

from silkline.readers import reader_pool
from tests.support.local_web import article, link_list, linking, page, paragraphs, star
from tests.support.oversized_input import LEFT_OPEN, TOO_COSTLY
from tests.support.product import ROOT, Project, wait_until
from tests.support.sample_files import served


def readers_of(process):
    found = []
    with suppress(psutil.Error):
        found += (each for each in psutil.Process(process.pid).children() if "serve(" in " ".join(each.cmdline()))
    return found


def readers_during(process):
    """Wait for the crawl to end well, and return every reader that it had."""
    seen = set()
    wait_until(lambda: seen.update(readers_of(process)) or time.sleep(0.05) or process.poll() is not None, 200)
    assert process.returncode == 0
    return seen


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_a_crawl_of_three_pages_starts_no_reader(web, project):
    project.write(seeds=[web.site(star(2, delay=0.3)).url + "/"], reader_processes=4)
    assert readers_during(project.start()) == set()
    assert len(project.pages()) == 3


def test_a_page_that_exhausts_a_reader_costs_that_page(web, project):
    long = article("Long", paragraphs("long", 600))
    pages = {"/memory": LEFT_OPEN, "/time": "<div>" * 300_000, "/long": long, "/short": page("short")}
    site = web.site({"/": linking(*pages), **pages})
    readers = readers_during(project.write(seeds=[site.url + "/"], reader_processes=1).start())
    assert [project.fate(site.url + path) for path in ("/memory", "/time")] == [("skipped", TOO_COSTLY)] * 2
    assert project.pages().keys() == {site.url + path for path in ("/", "/long", "/short")}
    assert readers
    assert all(map(is_gone, readers))


def test_a_reader_in_the_middle_of_a_job_ends_with_its_killed_worker(web, project):
    site = web.site({"/": served("hang", "text/x-faulty")})
    project.env["PYTHONPATH"] = str(ROOT)
    plugins = {"document_readers": ["tests.documents.test_reader_calls.FaultyReader"]}
    project.env["PYTHONUNBUFFERED"] = "1"
    crawl = project.write(seeds=[site.url + "/"], plugins=plugins).start()
    wait_until(lambda: "chatter" in project.log())
    [reader] = readers_of(crawl)
    crawl.send_signal(signal.SIGKILL)  # the worker alone, not its group
    wait_until(lambda: is_gone(reader), 10)


class Redact:
    """A pipeline that makes the last pages equal, long after a busy crawl has turned to its readers."""

    def __init__(self):
        reader_pool._BUSY_SECONDS, reader_pool._BUSY_SHARE = 0.001, 0  # busy after a few pages, on any machine

    def process_item(self, item):
        if item["title"].startswith("Secret"):
            item["title"], item["text"] = "Withheld", "\n".join(paragraphs("withheld", 6))
        return item


def test_a_busy_crawl_stores_the_same_with_readers_as_without(web, tmp_path_factory):
    count, pages = 60, {}
    for n in range(count):
        title, key = ("Secret", n) if n >= count - 2 else ("Story", n % (count - 20))
        following = link_list(*(f"/{each}" for each in range(n + 1, min(n + 40, count))))
        pages[f"/{n}"] = article(f"{title} {key}", paragraphs(key, 10), after=following)
    site, stored, started = web.site(pages), {}, {}
    for processes in (1, 3):
        with closing(Project(tmp_path_factory.mktemp("crawl"))) as project:
            project.env["PYTHONPATH"] = str(ROOT)
            project.write(
                seeds=[site.url + "/0"],
                order="breadth",
                politeness={"connections": 1},
                reader_processes=processes,
                scrapy={"ITEM_PIPELINES": {f"{__name__}.Redact": 300}},
            )
            started[processes] = len(readers_during(project.start()))
            keys = ("title", "text", "headings", "links", "language", "labels", "duplicate_of", "html")
            stored[processes] = {url: [each.get(key) for key in keys] for url, each in project.pages("--html").items()}
            copies = {url for url, each in project.pages().items() if each["duplicate_of"]}
            assert copies == {f"{site.url}/{n}" for n in range(count - 20, count) if n != count - 2}
    assert (started[1], bool(started[3]), len(stored[1])) == (0, True, count)
    assert stored[1] == stored[3]
