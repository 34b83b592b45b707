"""A running crawl keeps its search file up to date."""

import os
import signal
import sqlite3

import pytest

from silkline.pipelines.storing.indexing import FILE_NAME
from tests.support.local_web import star
from tests.support.product import wait_until
from tests.support.searching import indexed_count

slow = pytest.mark.slow


def test_a_crawl_goes_on_when_its_index_cannot_be_written(web, project):
    (project.folder / "silkline-data/crawl" / FILE_NAME).mkdir(parents=True)
    log = project.write(seeds=[web.site(star(1)).url + "/"]).crawl().stderr
    assert ("The search index is falling behind" in log, "2 new pages" in log) == (True, True)


@slow
def test_two_workers_index_as_they_go_and_a_kill_loses_nothing(web, project):
    site = web.site(star(500))
    process = project.write(seeds=[site.url + "/"], politeness={"delay": "0.2s"}).start("--workers", "2")

    def has_indexed():
        try:
            return indexed_count(project)
        except sqlite3.OperationalError:
            return False

    wait_until(has_indexed)
    everything = ["search", f"site:{site.host}", "--limit", "1000"]
    assert indexed_count(project) <= len(project.lines(*everything))
    assert process.poll() is None
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    assert {hit["url"] for hit in project.lines(*everything)} == project.pages().keys()
