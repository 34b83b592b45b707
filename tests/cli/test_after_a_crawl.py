"""The summary, `status`, `explain` and `export`, on one finished crawl."""

import csv
import io

import pytest

from tests.support.local_web import Answer, Web, linking, page
from tests.support.product import Project

HOSTILE = '=HYPERLINK("x") [bold]\x1b[2J'


class TestAfterACrawl:
    @pytest.fixture(scope="class")
    @staticmethod
    def crawled(tmp_path_factory):
        with Web() as web:
            site = web.site(
                {"/": linking("/a", "/b", "/ads/1", "/gone"), "/a": page(HOSTILE, "<i>+1</i>"), "/b": page("新闻")}
            )
            held = web.site({"/": Answer(status=429, headers={"Retry-After": "900"})})
            project = Project(tmp_path_factory.mktemp("crawled"))
            rules = [{"follow": ".", "kind": "detail", "fields": {"vote": {"css": "i"}}}]
            project.write(seeds=[site.url + "/", held.url + "/"], deny=["/ads/"], rules=rules)
            yield project, site, held, project.crawl()

    def test_the_summary_says_what_is_left_and_what_to_try(self, crawled):
        _, _, held, done = crawled
        assert done.stdout == ""
        assert "Finished: 3 new pages" in done.stderr
        assert f"It waits for {held.host}: the site sent Retry-After" in done.stderr
        assert "silkline export crawl.yaml" in done.stderr

    def test_status_shows_counts_problems_and_waits(self, crawled):
        project, site, held, _ = crawled
        lines = {line["site"]: line for line in project.status()}
        assert [lines[site.host][key] for key in ("stored", "queued", "failed", "problem")] == [3, 0, 1, None]
        assert lines[site.host]["last_success"] == lines[site.host]["last_new_page"] != None  # noqa: E711
        assert lines[held.host]["waiting_for"].startswith("the site sent Retry-After, for 15m")
        shown = project.run("status").stdout
        assert all(words in shown for words in ("not running", "HTTP 404 Not Found", "deny matches '/ads/'"))

    def test_explain_shows_a_links_state_kind_and_parent(self, crawled):
        project, site, _, _ = crawled
        [line] = project.lines("explain", site.url.upper() + "/a#x")
        assert (line["url"], line["state"], line["kind"], line["found_on"]) == (
            site.url + "/a",
            "stored",
            "detail",
            site.url + "/",
        )
        assert "deny matches '/ads/'" in project.run("explain", site.url + "/ads/1").stdout

    @pytest.mark.parametrize(
        ("url", "words"),
        [("{}/new", "rules[0] would follow"), ("{}/ads/2", "deny matches"), ("https://b.test/", "out of scope")],
    )
    def test_explain_predicts_the_verdict_on_an_unknown_url(self, crawled, url, words):
        project, site, _, _ = crawled
        state, reason = project.fate(url.format(site.url))
        assert (state, words in reason) == ("unknown", True)

    def test_csv_is_safe_in_a_spreadsheet(self, crawled):
        project, site, _, _ = crawled
        project.run("export", "-o", "pages.csv")
        rows = {
            row["url"]: row
            for row in csv.DictReader(io.StringIO((project.folder / "pages.csv").read_text("utf-8-sig")))
        }
        assert (rows[site.url + "/a"]["title"], rows[site.url + "/a"]["fields.vote"]) == (
            '\'=HYPERLINK("x") [bold][2J',
            "'+1",
        )
        assert rows[site.url + "/b"]["title"] == "新闻"

    def test_export_is_utf8_whatever_the_locale(self, crawled):
        project = crawled[0]
        assert "新闻" in project.run("export", env=project.env | {"PYTHONIOENCODING": "ascii"}).stdout

    def test_a_cursor_from_another_store_is_refused(self, crawled):
        assert "not from this store" in crawled[0].run("export", "--after", "99", status=2).stderr

    def test_an_export_never_replaces_the_crawl_file(self, crawled):
        assert "the crawl's own files" in crawled[0].run("export", "-o", "crawl.yaml", status=2).stderr

    def test_an_export_that_cannot_be_written_says_why(self, crawled):
        assert "No space left" in crawled[0].run("export", "-o", "/dev/full", status=1).stderr
