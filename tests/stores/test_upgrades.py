"""Stores of earlier formats are migrated without loss, and their crawls resume."""

import pytest
from sqlalchemy import MetaData, Table, text

from silkline.model.links import ReasonCode
from silkline.stores.versions import REVISIONS, migrate
from tests.saved_stores import STORE_FILE, SavedStore, row_counts
from tests.simulation import go_back_to

FIRST_RELEASED = "0006"
RENAMED_TABLES = {"tallies": "pattern_stats"}


def within(old, new):
    """`new`, without the keys that were added since `old` was printed."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: within(old[key], new[key]) for key in old if key in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(within, old, new))
    return new


@pytest.mark.parametrize("revision", REVISIONS[REVISIONS.index(FIRST_RELEASED) :])
def test_a_store_of_each_format_is_whole_and_resumes(web, project, revision):
    """A new format fails here until `python -m tests.saved_stores.make` has saved a store of it."""
    saved = SavedStore.load(revision)
    saved.restore(project)
    for call, lines in saved.printed.items():
        assert within(lines, project.look(*call.split())) == lines, call
    rows = {RENAMED_TABLES.get(name, name): count for name, count in saved.rows.items()}
    assert within(rows, row_counts(project.folder / STORE_FILE)) == rows

    site, before = saved.serve(web), project.pages()
    assert "has changed" not in project.crawl().stderr  # an upgrade is no edit of the crawl file
    after = project.pages()
    stories = {path for path in saved.site if path.startswith("/story/")}
    missing = {path for path in (*stories, "/late-reprint") if site.url + path not in before}
    assert 0 < len(missing) < len(stories)
    assert after.keys() == before.keys() | {site.url + path for path in missing}
    assert sorted(path for path in site.asked() if site.url + path in after) == sorted(missing)
    for key in ("id", "title", "text", "fields", "first_seen", "changed_at"):
        assert {url: after[url][key] for url in before} == {url: page[key] for url, page in before.items()}
    assert min(after[site.url + path]["cursor"] for path in missing) > max(page["cursor"] for page in before.values())
    assert after[site.url + "/late-reprint"]["duplicate_of"] == site.url + "/story/2"
    assert all(hit.headers["cookie"] == "reader=1" for hit in site.hits if hit.path in missing)
    assert {site.url + "/story/3", site.url + "/story/15"} <= {hit["url"] for hit in project.look("search", "owl")}


@pytest.mark.parametrize(
    ("reason", "code"),
    [
        ("too many off-topic pages in a row lead to it (topic.tunnel)", ReasonCode.TOO_FAR),
        ("not a type that this crawl takes: image/png", ReasonCode.TYPE_NOT_READ),
        ("not a type that this crawl takes as media: text/html", ReasonCode.TYPE_NOT_READ),
        ("its last check failed: not a type that this crawl takes: image/png", None),
    ],
)
def test_a_links_reason_in_format_0006_gets_its_code(database, reason, code):
    link = {"id": 1, "crawl_id": 1, "site": "a", "key": 1, "url": "", "state": "", "priority": 0, "first_seen": 0}
    upgrade_with(database, links=[link | {"reason": reason}])
    assert column_of(database, "SELECT reason_code FROM links") == [code]


def test_a_wait_for_a_check_in_format_0006_gets_its_code(database):
    waits = {"a": "its next check", "b": "robots.txt", "c": None}
    upgrade_with(database, queues=[{"crawl_id": 1, "site": key, "bucket": 0, "waits_for": waits[key]} for key in waits])
    assert column_of(database, "SELECT wait_code FROM queues ORDER BY site") == [ReasonCode.NEXT_CHECK, None, None]


def test_a_page_without_a_browser_in_format_0006_gets_its_code(database):
    causes = ["it seems to need a browser, and there is none", "it made the browser crash", None]
    page = dict.fromkeys(["crawl_id", "first_cursor", "depth", "fetched_at", "changed_at"], 1)
    page |= dict.fromkeys(["content_type", "encoding", "text_hash", "title"], "")
    page |= {"hidden": False, "labels": [], "fields": {}}
    check = {"crawl_id": 1, "site": "a", "traffic": "Update-CHK", "visited_at": 0, "failures": 0, "history": []}
    details = [{"unrendered_because": cause} if cause else {} for cause in causes]
    upgrade_with(
        database,
        pages=[page | {"link_id": n, "cursor": n, "details": each} for n, each in enumerate(details)],
        checks=[check | {"link_id": n} for n in range(len(causes))],
    )
    assert column_of(database, "SELECT reason_code FROM checks ORDER BY link_id") == [ReasonCode.NO_BROWSER, None, None]


def upgrade_with(database, **rows):
    """Put rows in a store of format 0006, and migrate it."""
    go_back_to(database, "0006")
    with database.write() as connection:
        for name, some in rows.items():
            connection.execute(Table(name, MetaData(), autoload_with=connection).insert(), some)
    migrate(database)


def column_of(database, query):
    with database.read() as connection:
        return list(connection.execute(text(query)).scalars())
