"""A crawl that an earlier silkline left half done is found whole, and goes on."""

import pytest

from silkline.stores.versions import REVISIONS
from tests.stores import STORE_FILE, SavedStore, row_counts

FIRST_RELEASED = "0006"


def within(old, new):
    """`new`, without the keys that were added since `old` was printed."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: within(old[key], new[key]) for key in old if key in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(within, old, new))
    return new


@pytest.mark.parametrize("revision", REVISIONS[REVISIONS.index(FIRST_RELEASED) :])
def test_a_store_of_each_format_is_whole_and_resumes(web, project, revision):
    """A new format fails here until `python -m tests.stores.make` has saved a store of it."""
    saved = SavedStore.load(revision)
    saved.restore(project)
    for call, lines in saved.printed.items():
        assert within(lines, project.look(*call.split())) == lines, call
    assert within(saved.rows, row_counts(project.folder / STORE_FILE)) == saved.rows

    site, before = saved.serve(web), project.pages()
    project.crawl()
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
