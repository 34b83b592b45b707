import csv
import io
import json
import os
import pty
import subprocess
import sys

import pytest

from tests.support.local_web import Answer, Web, linking, page, robots, star
from tests.support.product import BIN, Project, wait_until

SILKLINE = str(BIN / "silkline")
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

    def test_status(self, crawled):
        project, site, held, _ = crawled
        lines = {line["site"]: line for line in project.status()}
        assert [lines[site.host][key] for key in ("stored", "queued", "failed", "problem")] == [3, 0, 1, None]
        assert lines[site.host]["last_success"] == lines[site.host]["last_new_page"] != None  # noqa: E711
        assert lines[held.host]["waiting_for"].startswith("the site sent Retry-After, for 15m")
        shown = project.run("status").stdout
        assert all(words in shown for words in ("not running", "HTTP 404 Not Found", "deny matches '/ads/'"))

    def test_explain(self, crawled):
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
    def test_explain_foresees_what_an_unknown_link_would_meet(self, crawled, url, words):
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


def test_export_after_feeds_an_index_step_by_step(web, project):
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


def test_init_writes_a_valid_file_and_never_overwrites(project):
    project.execute(SILKLINE, "init", "--seed", "a.test/it's")
    assert project.run("check").stdout == "crawl.yaml is valid: 1 seed.\n"
    before = project.file.read_text()
    assert "exists already" in project.execute(SILKLINE, "init", status=2).stderr
    assert project.file.read_text() == before


def test_a_failing_rule_test_fails_check(project):
    project.write(seeds=["https://a.test/"], rules=[{"follow": "x$", "test": {"match": ["https://a.test/y"]}}])
    done = project.run("check", "--json", status=2)
    assert json.loads(done.stdout)["ok"] is False
    assert "should match https://a.test/y" in done.stderr


@pytest.mark.parametrize("text", ["seeds: [https://a.test/]\nfolow: x", "seeds: {file: missing.txt}"])
def test_a_wrong_crawl_file_gives_one_line_and_makes_no_store(project, text):
    project.file.write_text(text)
    [line] = project.crawl(status=2).stderr.splitlines()
    assert line.startswith("crawl.yaml:")
    assert list(project.folder.iterdir()) == [project.file]


def test_reading_commands_before_the_first_crawl_make_no_store(project):
    project.write(seeds=["https://a.test/"])
    for verb in ("status", "export"):
        done = project.run(verb)
        assert (done.stdout, "has not been crawled yet" in done.stderr) == ("", True)
    assert list(project.folder.iterdir()) == [project.file]


def test_a_bare_url_saves_its_crawl_file_and_uses_it_again(web, project):
    site = web.site({"/": page("only")})
    for words in ("Saved the crawl file", "Using the crawl file"):
        assert f"{words} {site.host}.yaml" in project.execute(SILKLINE, "crawl", site.url).stderr
    assert site.asked() == ["/"]


def test_a_seed_file_is_read_from_beside_the_crawl_file(web, project):
    site = web.site(star(2))
    (project.folder / "seeds.csv").write_text(f"\ufeffName;URL\r\nOne;{site.host}:{site.port}/1\r\n")
    project.write(seeds={"file": "seeds.csv"})
    project.execute(SILKLINE, "crawl", project.file, cwd="/")
    assert list(project.pages()) == [site.url + "/1"]


def test_no_seed_fetched_is_a_failure(web, project):
    site = web.site({"/robots.txt": robots("User-agent: *\nDisallow: /")})
    done = project.write(seeds=[site.url + "/"]).crawl(status=1)
    assert "robots.txt disallows it" in done.stderr
    assert done.stderr.endswith("No seed could be fetched.\n")


def test_a_seed_that_is_only_waiting_is_no_failure(web, project):
    done = project.write(seeds=[web.site().url + "/"], politeness={"delay": "5m", "connections": 1}).crawl()
    assert "The next link is due in 5m" in done.stderr


def test_rules_that_match_nothing_are_pointed_out(web, project):
    done = project.write(seeds=[web.site(star(3)).url + "/"], rules=[{"follow": "/news/"}]).crawl()
    assert "got no further than its seeds" in done.stderr
    assert "'/news/'" in done.stderr


def test_plain_progress_says_why_the_crawl_waits(web, project):
    site = web.site({**star(1), "/robots.txt": robots("User-agent: *\nCrawl-delay: 50")})
    project.write(seeds=[site.url + "/"]).start()
    wait_until(lambda: f"for {site.host}: Crawl-delay of 50s" in project.log())
    assert "\x1b" not in project.log()
    assert "running with 1 worker" in project.run("status").stdout


def test_progress_is_live_on_a_terminal(web, project):
    project.write(seeds=[web.site(star(2, delay=0.5)).url + "/"])
    terminal, child = pty.openpty()
    process = subprocess.Popen(
        project.command("crawl"), cwd=project.folder, stderr=child, env=project.env | {"TERM": "xterm"}
    )
    os.close(child)
    shown = b""
    while b"Next:" not in shown:
        shown += os.read(terminal, 65_536)
    assert process.wait() == 0
    os.close(terminal)
    assert shown.count(b"\r\x1b[2K") > 2
    assert b" queued, 0 failed" in shown


def test_help_loads_nothing_heavy(project):
    code = "import sys, silkline.cli.app; print({'scrapy', 'sqlalchemy', 'selectolax'} & set(sys.modules))"
    assert project.execute(sys.executable, "-c", code).stdout == "set()\n"
