"""`silkline export`: cursors and output files."""

from silkline.cli.output_file import is_crawl_owned
from silkline.rules.crawl_file import CrawlFile
from tests.support.local_web import page, star


def test_export_after_a_cursor_gives_only_new_and_changed_pages(web, project):
    site = web.site(star(3) | {"/2": page("two", "<b>Desk</b>")})
    options = {"seeds": [site.url + "/"], "politeness": {"connections": 1}, "order": "breadth"}
    project.write(**options, stop_after={"pages": 2}).crawl()
    first = project.lines("export")
    project.write(**options).crawl()
    second = project.lines("export", "--after", first[-1]["cursor"])
    assert [[line["title"] for line in lines] for lines in (first, second)] == [["links", "/0"], ["/1", "two"]]

    site.hits.clear()
    project.write(**options, rules=[{"follow": "/2$", "fields": {"by": {"css": "b"}}}]).crawl()
    [changed] = project.lines("export", "--after", second[-1]["cursor"])
    assert (changed["id"], changed["fields"], site.hits) == (second[-1]["id"], {"by": "Desk"}, [])


def test_no_output_may_replace_a_store_that_the_crawl_file_names(project):
    project.write(seeds=["https://example.com/"], store={"links": "sqlite:///news.db"})
    names = ["news.db", "news.db-wal", "silkline-data/crawl/crawl.db", "news.db.jsonl"]
    refused = [name for name in names if is_crawl_owned(project.folder / name, CrawlFile(project.file))]
    assert refused == names[:3]
