"""Fetches share their commits at the default delay too, and with a topic."""

import pytest
from sqlalchemy import func, select

from silkline.crawl.storage import find_store
from silkline.rules.crawl_file import CrawlFile
from silkline.stores.tables import links
from tests.support.local_web import Answer, tree

pytestmark = pytest.mark.slow


def pages_and_commits(project):
    with (database := find_store(CrawlFile(project.file)).database).read() as connection:
        times = select(func.count(), func.count(links.c.fetched_at.distinct())).where(links.c.state == "stored")
        pages, commits = connection.execute(times).one()  # a link has the time of its transaction
    database.close()
    return pages, commits


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
@pytest.mark.parametrize("options", [{}, {"topic": {"keywords": ["sentence"]}}], ids=["plain", "topic"])
def test_a_polite_crawl_commits_many_pages_at_once(web, project, request, database, options):
    # Each site has a latency of its own, so that the responses do not arrive together.
    sites = [web.site({path: Answer(html, delay=n / 40) for path, html in tree(3).items()}) for n in range(40)]
    store = {"links": request.getfixturevalue("postgres").new_database()} if database == "postgresql" else {}
    politeness = {"delay": "1s", "connections": 1}
    project.write(seeds=[site.url + "/" for site in sites], store=store, politeness=politeness, **options).crawl()
    pages, commits = pages_and_commits(project)
    assert pages == 120
    assert commits <= pages / 3
    assert min(rest for site in sites for rest in site.rests()) >= 0.995


def test_a_worker_at_its_capacity_does_not_commit_each_page_alone(web, project, postgres):
    sites = [web.site({path: Answer(html, delay=0.1 + n / 200) for path, html in tree(3).items()}) for n in range(20)]
    project.write(seeds=[site.url + "/" for site in sites], store={"links": postgres.new_database()})
    project.crawl("--capacity", "3")
    pages, commits = pages_and_commits(project)
    assert pages == 60
    assert commits <= pages / 5
