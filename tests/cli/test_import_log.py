"""`silkline import-log` and `silkline visits`."""

import gzip

import pytest
from typer.testing import CliRunner

from silkline.cli.app import app
from silkline.errors import SilklineError, UsageError
from tests.support.access_logs import SITE, crawl_owl_pages, log_line, run_command, session_lines, use_small_batches


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    use_small_batches(monkeypatch)


@pytest.fixture
def crawled(sqlite_sim):
    return crawl_owl_pages(sqlite_sim)


def test_an_import_warns_of_a_cookie_that_is_no_id_and_of_a_misspelt_site(crawled):
    def said(cookie_of, site=SITE):
        log = crawled.folder / "access.log"
        log.write_text("".join(log_line(n % 20, n, "/a", more=f' "sid={cookie_of(n)}"') for n in range(60)))
        return " ".join(run_command(crawled, "import-log", log, "--site", site).split())

    sound = said(lambda n: n % 20)
    assert "A cookie names the visitor in 60." in sound
    assert "--" not in sound.partition("To see")[0]
    assert "changes with nearly every request" in said(lambda n: f"request{n}")
    assert "shared by many addresses" in said(lambda n: f"server{n % 2}")
    assert "knows none of the first pages" in said(lambda n: f"v{n % 20}", "http://b.test")


def test_visits_before_any_import(crawled):
    assert "no session yet" in run_command(crawled, "visits")


def log_of_visits_to(crawled, url):
    """Write a gzipped log of thirty sessions, each from the home page through `url` to an unknown page."""
    log = crawled.folder / "access.log.gz"
    text = "".join(each for n in range(30) for each in session_lines(n, n, "/", url.removeprefix(SITE), "/=new"))
    log.write_bytes(gzip.compress(text.encode()))
    return log


def test_a_refused_import_imports_nothing_and_a_repeated_file_counts_once(crawled):
    log, other = log_of_visits_to(crawled, SITE + "/a"), crawled.folder / "notes.txt"
    other.write_text("Not a log\n")
    with pytest.raises(UsageError, match=r"notes\.txt is not an access log"):
        run_command(crawled, "import-log", log, other, "--site", SITE)
    with pytest.raises(UsageError, match="--site"):
        run_command(crawled, "import-log", log)
    assert [each["new"] for each in run_command(crawled, "import-log", log, log, "--site", SITE, "--json")] == [90, 0]


def test_visits_reports_sessions_paths_and_unknown_pages(crawled):
    last = SITE + "/c"
    run_command(crawled, "import-log", log_of_visits_to(crawled, last), "--site", SITE)
    [found] = run_command(crawled, "visits", "--json")
    assert (found["sessions"], found["paths"][0]) == (30, {"urls": [SITE + "/", last], "sessions": 30})
    assert "30 sessions, 30 visitors, 90 views" in run_command(crawled, "visits")
    assert run_command(crawled, "visits", "--seeds") == SITE + "/=new\n"


def test_visits_raise_a_page_in_search_results(crawled):
    last = run_command(crawled, "search", "owls", "--json")[-1]["url"]
    run_command(crawled, "import-log", log_of_visits_to(crawled, last), "--site", SITE)
    assert run_command(crawled, "search", "owls", "--json")[0]["url"] == last
    assert "2 stored pages" in run_command(crawled, "import-log")


def test_a_truncated_gzip_file_is_an_error_but_its_lines_are_kept(crawled):
    log = crawled.folder / "access.log.gz"
    log.write_bytes(gzip.compress("".join(session_lines(50, 0, *(f"/{n}" for n in range(400)))).encode())[:-200])
    with pytest.raises(SilklineError, match="cut short"):
        run_command(crawled, "import-log", log, "--site", SITE)
    assert run_command(crawled, "visits", "--json")[0]["views"] > 300


def test_imports_may_come_before_the_crawl_but_not_before_a_migration(tmp_path):
    def command(verb, *arguments):
        return CliRunner().invoke(app, [verb, str(file), *map(str, arguments)], catch_exceptions=False).output

    file, ratings, log = (tmp_path / name for name in ("crawl.yaml", "ratings.csv", "access.log"))
    file.write_text(f"seeds: [{SITE}]\n")
    ratings.write_text(f"ann,{SITE}/a,5\n")
    log.write_text(log_line(1, 0, "/a"))
    assert "1 rating will count once" in command("import-ratings", ratings)
    file.write_text(f"seeds: [{SITE}]\nstore: {{links: 'sqlite:///other.db'}}\n")
    for arguments in (["import-ratings", ratings], ["import-log", log, "--site", SITE]):
        with pytest.raises(SilklineError, match="silkline migrate"):
            command(*arguments)
