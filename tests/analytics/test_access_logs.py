"""Access logs: reading them, the sessions that they make, and what follows from those."""

import gzip
import itertools
import json
import subprocess
import sys
import time
from collections import Counter
from random import Random

import pytest
from sqlalchemy import select
from typer.testing import CliRunner

from silkline.analytics.access_logs import log_import
from silkline.analytics.access_logs.demand import update_demand
from silkline.analytics.access_logs.log_files import read_log
from silkline.analytics.access_logs.log_lines import parse_line
from silkline.analytics.access_logs.page_views import SkipReason, anonymise_url, viewed_url
from silkline.analytics.access_logs.paths import NextClicks, frequent_paths
from silkline.analytics.access_logs.readership import VisitReport, label_session
from silkline.cli.app import app
from silkline.errors import SilklineError, UsageError
from silkline.model.sessions import printed_id
from silkline.model.urls import parse
from silkline.schedulers import standings
from silkline.stores import usage_log, versions
from silkline.stores.database import Database
from silkline.stores.store import Store
from silkline.stores.tables import checks, crawls, links, logged_urls, views
from silkline.stores.transfer import copy_crawl
from tests.simulation import go_back_to, redirect
from tests.support.dashboard_client import Dashboard
from tests.support.local_web import article, link_list, paragraphs
from tests.support.watching import watch

SITE, START = "http://a.test", 1_700_000_000
BROWSER = "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0"
TAIL = '[14/Nov/2023:22:13:20 +0000] "GET /a HTTP/1.1" 200 5'


def line(who, second, target, status=200, agent=BROWSER, more="", method="GET"):
    stamp = time.strftime("%d/%b/%Y:%H:%M:%S +0000", time.gmtime(START + second))
    return f'2001:db8::{who} - - [{stamp}] "{method} {target} HTTP/1.1" {status} 512 "-" "{agent}"{more}\n'


def walk(who, second, *targets, pause=20):
    return [line(who, second + pause * step, target) for step, target in enumerate(targets)]


def imported(sim, lines, site=SITE, cookie=None):
    path = sim.folder / "access.log"
    path.write_text("".join(lines))
    importing = log_import.LogImport(sim.store, parse(site), cookie)
    importing.read(path)
    return +importing.counts


def link_id(transaction, path):
    url = parse(SITE + path)
    return transaction.links.by_url([url])[url.key].id


def trails(store):
    return sorted([url.removeprefix(SITE) for url in each["urls"]] for each in VisitReport(store).sessions())


def use_small_batches(monkeypatch):
    """Make a short log span several batches."""
    monkeypatch.setattr(log_import, "_VIEWS_PER_BATCH", 50)
    monkeypatch.setattr(standings, "_LINKS_PER_BATCH", 2)
    for name in ("_ROWS_PER_BATCH", "_MAX_CACHED_URLS"):
        monkeypatch.setattr(usage_log, name, 5)


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    use_small_batches(monkeypatch)


def crawl_owl_pages(sim):
    """Crawl a few pages, into a store where the commands find them."""
    sim.web = {"/": link_list("/a", "/b", "/c")}
    sim.web |= {path: article("Owls", [*paragraphs(path, 4), "Owls hunt by night."]) for path in ("/a", "/b", "/c")}
    sim.restart(store={"links": "sqlite:///crawl.db"}).run()
    return sim


@pytest.fixture
def crawled(sqlite_sim):
    return crawl_owl_pages(sqlite_sim)


def run(sim, verb, *arguments):
    done = CliRunner().invoke(app, [verb, str(sim.crawl_file.path), *map(str, arguments)], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return [json.loads(each) for each in done.stdout.splitlines()] if "--json" in arguments else done.output


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"192.0.2.1 - - {TAIL}", {"at": START, "host": None, "address": "192.0.2.1", "agent": None}),
        (f"192.0.2.1 - Ann Lee {TAIL}", {"host": None, "address": "192.0.2.1"}),
        (f"192.0.2.1 ident - {TAIL}", {"host": None, "address": "192.0.2.1"}),
        (f"a.test:443 ::1 - ann {TAIL}", {"host": "a.test:443", "address": "::1"}),
        (f"192.0.2.1, 192.0.2.2 - - {TAIL}", {"host": None, "address": "192.0.2.1"}),
        ('h - - [14/Nov/2023:18:43:20 -0330] "GET /a" 200 -', {"at": START, "target": "/a"}),
        ('h - - [14/Nov/2023:21:43:20 -0030] "GET /a" 200 -', {"at": START}),
        ('h - - [15/Nov/2023:03:58:20 +0545] "GET /a b HTTP/2.0" 200 1', {"at": START, "target": "/a b"}),
        (f"h - - {TAIL}".replace("/a", r"/caf\xC3\xa9\"\x22"), {"target": "/caf%C3%a9%22%22"}),
        (f"h - - {TAIL}".replace("/a", "/caf\udce9"), {"target": "/caf%E9"}),
        (rf'h - - {TAIL} "-" "a \"b\" c" 0.003', {"agent": r"a \"b\" c", "cookie": None}),
        (f'h - - {TAIL} "-" "x" "192.0.2.9, 192.0.2.1"', {"address": "192.0.2.9", "cookie": None}),
        (f'h - - {TAIL} "-" "x" "-" "a.test" "0.25" "TLSv1.3"', {"address": "h", "cookie": None}),
        (f'h - - {TAIL} "-" "x" "theme=dark; csrf_id=1; PHPSESSID=abc; n=7"', {"cookie": "abc"}),
        (f'h - - {TAIL} "-" "x" "_gid=1; _ga=GA1.2.3; shop_id=1"', {"cookie": "GA1.2.3"}),
        (rf'h - - {TAIL} "-" "x" "sid=\"abc\""', {"cookie": "abc"}),
        (rf'h - - {TAIL} "-" "x" "sid=\x22abc\x22"', {"cookie": "abc"}),
        (f'h - - {TAIL} "-" "x" "shop_id=1" "MISS"', {"cookie": None}),
        (f'h - - {TAIL} "-" "x" "DE" "en-GB" "ECDHE-RSA-AES128-GCM-SHA256" "UPDATING" "unknown"', {"cookie": None}),
        (f'h - - {TAIL} "-" "x" "theme=dark"', {"cookie": None}),
        (f'h - - {TAIL} "-" "x" "who=4f2a9c1177"', {"cookie": "4f2a9c1177"}),
        (f'h - - {TAIL} "-" "x" "4f2a9c"', {"cookie": "4f2a9c"}),
        (f'h - - {TAIL} "-" "x" request_id=1 uid=AB', {"cookie": "AB"}),
    ],
)
def test_a_line_is_read(text, expected):
    assert expected.items() <= parse_line(text)._asdict().items()


def test_bad_lines():
    good = f'h - - {TAIL} "-" "Mozilla"'
    bad = [good[:-3], good[:30], good.replace("14/Nov", "31/Nov"), good.replace("+0000", "+9900"), '" [' * 20_000]
    assert [parse_line(each) for each in bad] == [None] * len(bad)


def test_what_is_a_page_view():
    def fate(text):
        url = viewed_url(parse_line(text.strip()), parse(SITE))
        return url if isinstance(url, SkipReason) else anonymise_url(url).href.removeprefix(SITE)

    expected = {
        line(1, 0, "/a.pdf", 206): "/a.pdf",
        line(1, 0, "/a", 304, agent="Mozilla/5.0 (Linux; Android 10; CUBOT X30)"): "/a",
        line(1, 0, "//b.test/a"): "//b.test/a",
        line(1, 0, "/a;jsessionid=1?email=a%40b.test&p=12&token=x&id=a@b.test"): "/a?p=12",
        line(1, 0, "/\x1b[2J"): "/%1B[2J",
        "www.a.test:80 " + line(1, 0, "/a"): "/a",
        "b.test " + line(1, 0, "/a"): SkipReason.OTHER_SITES,
        line(1, 0, "http://b.test/"): SkipReason.OTHER_SITES,
        line(1, 0, "/site.CSS?v=2"): SkipReason.ASSETS,
        **{line(1, 0, "/a", agent=agent): SkipReason.ROBOTS for agent in ("Googlebot/2.1", "curl/8.1", "-")},
        **{line(1, 0, "/a", status): SkipReason.NO_PAGE for status in (204, 301, 404, 500)},
        **{line(1, 0, "/a", method=method): SkipReason.NO_PAGE for method in ("POST", "HEAD")},
    }
    assert {text: fate(text) for text in expected} == expected


LOG = "".join(walk(1, 0, "/a", "/é", "/c"))


@pytest.fixture
def read(tmp_path):
    def read(data):
        (tmp_path / "log").write_bytes(data)
        return list(read_log(tmp_path / "log"))

    return read


def test_a_log_reads_the_same_however_it_was_saved(read):
    text = LOG
    plain = read(text.encode())
    saved = [text.replace("\n", end).encode() for end in ("\r\n", "\r", " \n\n")]
    saved += [text.encode("utf-8-sig"), text.encode("utf-16"), text.strip().encode(), b"\0\0" + text.encode()]
    saved += [text.replace(" ", separator).encode() for separator in ("\t", "  ")]
    assert all(read(data) == read(gzip.compress(data)) == plain for data in saved)


def test_an_overlong_line_is_one_bad_line(read):
    text, plain = LOG, read(LOG.encode())
    assert [request for _, request in read(b"x" * 200_000 + b"\n" + text.encode())] == [None, *dict(plain).values()]


def test_a_truncated_last_line_is_a_bad_line(read):
    assert read(LOG[: LOG.rindex('2 "-"')].encode())[-1][1] is None


def test_an_empty_log_has_no_lines(read):
    assert read(b"") == []


def test_a_file_of_another_format_is_refused_by_name(read):
    for data, kind in {b'{"a": 1}': "JSON", b"PK\3\4": "a zip", b"#Fields: date": "a W3C", b"a,b\n": "not an"}.items():
        with pytest.raises(UsageError, match=f"log is {kind}"):
            read(data)


class TestAnImportedLog:
    @pytest.fixture(scope="class")
    @staticmethod
    def log(class_sim):
        """The simulation, the lines of the log, and the counts that importing them returned."""
        sim = class_sim
        sim.web = {"/": ["/a", "/old", "/b?x=1"], "/old": redirect("/older"), "/older": redirect("/new")}
        sim.restart().run()
        lines = [
            *walk(1, 0, "/", "/", "/old", "/new", "/unknown?email=ann", "/a?from=ann", "/b?x=1"),
            *walk(2, 0, "/", "/a", pause=1800),
            *walk(2, 3601, "/a", "/"),
            *(line(3 + n, n, "/a", more=f' "n={n}; sid=secret"') for n in range(2)),
            line(5, 0, "/robots.txt", 404),
            *walk(5, 1, "/", "/a"),
            line(1, 5, "/new", agent="Another browser"),
        ]
        Random(1).shuffle(lines)
        with pytest.MonkeyPatch.context() as patch:
            use_small_batches(patch)
            return sim, lines, imported(sim, [*lines, "a line cut sho"])

    def test_its_lines_are_counted_by_kind(self, log):
        _, _, counts = log
        assert counts == Counter(lines=18, views=16, new=16, with_cookie=2, robots=1, bad=1)

    def test_its_views_are_grouped_into_sessions(self, log):
        sim, _, _ = log
        assert trails(sim.store) == [
            ["/", "/a"],
            ["/", "/new", "/unknown", "/a", "/b?x=1"],
            ["/a"],
            ["/a", "/"],
            ["/new"],
        ]

    def test_urls_that_the_crawl_does_not_know_are_listed(self, log):
        sim, _, _ = log
        assert VisitReport(sim.store).unknown_urls() == [{"url": SITE + "/unknown", "sessions": 1}]

    def test_a_visitor_is_found_by_cookie_or_by_printed_id(self, log):
        sim, _, _ = log
        with sim.store.read() as transaction:
            [visitor] = {transaction.usage.visitor_id(text) for text in ("secret", "sid=secret")}
            assert transaction.usage.visitor_id(printed_id(visitor)) == visitor
            assert (visitor, START, [link_id(transaction, "/a")]) in list(transaction.usage.sessions())

    def test_no_personal_data_is_stored(self, log):
        sim, _, _ = log
        with sim.database.read() as connection:
            kept = str([connection.execute(select(table)).all() for table in (views, logged_urls)])
        assert not any(private in kept for private in ("ann", "secret", "db8", "Mozilla"))

    def test_its_sessions_survive_a_migration_and_are_not_imported_twice(self, log, monkeypatch):
        sim, lines, _ = log
        copy = Store.open(Database.in_file(sim.folder / "copy.db"), "crawl")
        copy_crawl(sim.store, copy, lambda table, count: None)
        assert list(VisitReport(copy).sessions()) == list(VisitReport(sim.store).sessions())
        monkeypatch.setattr(sim, "store", copy)
        assert imported(sim, lines)["new"] == 0
        copy.close()


def test_rotated_and_overlapping_files_count_once_in_any_order(sim):
    lines = [*walk(1, 0, "/1"), *walk(1, 9, "/2", "/3", "/2", "/4", "/5", "/6", pause=0), *walk(1, 20, "/7")]
    for number, files in enumerate([*itertools.permutations([lines[:4], lines[4:], lines]), [lines[4:], lines[:4]]]):
        sim.store = Store.open(sim.database, f"order{number}")
        assert sum(imported(sim, file)["new"] for file in files) == len(lines)
        assert trails(sim.store) == [["/1", "/2", "/3", "/2", "/4", "/5", "/6", "/7"]]


def test_importing_again_corrects_the_site_and_the_cookie(sim):
    sim.restart()
    lines = [line(n, n, f"/{n}", more=' "me=ann; theme=dark"') for n in range(2)]
    imported(sim, lines, site="https://wrong.test")
    assert len(trails(sim.store)) == 2
    with sim.store.read() as transaction:
        version = transaction.catalogue.version()
    assert imported(sim, lines, cookie="me")["new"] == 0
    assert trails(sim.store) == [["/0", "/1"]]
    with sim.store.read() as transaction:
        assert transaction.catalogue.version() != version  # or the dashboard would not fit again


def test_an_import_warns_of_a_cookie_that_is_no_id_and_of_a_misspelt_site(crawled):
    def said(cookie_of, site=SITE):
        log = crawled.folder / "access.log"
        log.write_text("".join(line(n % 20, n, "/a", more=f' "sid={cookie_of(n)}"') for n in range(60)))
        return " ".join(run(crawled, "import-log", log, "--site", site).split())

    sound = said(lambda n: n % 20)
    assert "A cookie names the visitor in 60." in sound
    assert "--" not in sound.partition("To see")[0]
    assert "changes with nearly every request" in said(lambda n: f"request{n}")
    assert "shared by many addresses" in said(lambda n: f"server{n % 2}")
    assert "knows none of the first pages" in said(lambda n: f"v{n % 20}", "http://b.test")


def test_an_upgrade_gives_each_crawl_its_own_salt(database):
    go_back_to(database, "0005")
    with database.write() as connection:
        connection.exec_driver_sql("INSERT INTO crawls (name) VALUES ('one'), ('two')")
    versions.migrate(database)
    Store.open(database, "three")
    with database.read() as connection:
        assert [len(salt) for salt in set(connection.execute(select(crawls.c.salt)).scalars())] == [32] * 3


def test_frequent_paths_are_those_that_counting_every_run_finds():
    random = Random(1)
    sessions = [random.choices("abcd", [8, 4, 2, 1], k=random.randrange(9)) for _ in range(200)]
    runs = Counter(
        run for each in sessions for run in {tuple(each[a:z]) for a in range(9) for z in range(a + 2, len(each) + 1)}
    )
    assert frequent_paths(sessions, 25) == sorted(runs.items(), key=lambda run: (-run[1], len(run[0]), run[0]))[:25]


def test_going_to_and_fro_is_one_vote_for_the_next_click():
    model = NextClicks(["abababab", "ac", "ac", "ac"])
    assert (model.after("a"), model.after("z")) == ([("c", 0.75), ("b", 0.25)], [])


def import_forty_usual_sessions_and_two_unusual(crawled):
    lines = walk(99, 0, *(f"/any/{n}" for n in range(80)), pause=1) + walk(98, 0, *["/a"] * 60, pause=5)
    for n in range(40):
        lines += walk(n, 100 + n, "/", *(f"/{'shop' if n % 2 else 'help'}/{page}" for page in range(n, n + 2 + n % 3)))
    imported(crawled, lines)


def test_unusual_sessions_are_listed_with_the_reason(crawled):
    import_forty_usual_sessions_and_two_unusual(crawled)
    unusual = {each["views"]: each["unusual"] for each in VisitReport(crawled.store).summary(10)["unusual"]}
    assert unusual.keys() == {80, 60}
    assert "many pages" in unusual[80]
    assert "many repeats" in unusual[60]


def test_the_session_classifier_learns_from_labels(crawled):
    import_forty_usual_sessions_and_two_unusual(crawled)

    def kind(session):
        return "buyer" if "/shop/" in session["urls"][1] else "stuck"

    taught = run(crawled, "visits", "--sessions", "--limit", 4, "--json")
    run(crawled, "visits", *(f"--label={each['id']}={kind(each)}" for each in taught))
    sessions = run(crawled, "visits", "--sessions", "--json")[:40]
    assert [each["label"] for each in sessions] == list(map(kind, sessions))
    assert [each["chance"] is None for each in sessions[:5]] == [True] * 4 + [False]

    imported(crawled, walk(39, 0, "/b"))  # an older file, in which the latest session began
    assert [each["labelled"] for each in VisitReport(crawled.store).summary(1)["classes"]] == [2, 2]
    label_session(crawled.store, taught[0]["id"], "")
    assert [each["labelled"] for each in VisitReport(crawled.store).summary(1)["classes"]] == [2, 1]
    with pytest.raises(UsageError, match="No session has the id"):
        label_session(crawled.store, taught[0]["id"] + "0", "buyer")


def test_pages_that_are_visited_or_clicked_are_checked_more_often(sim):
    paths = [f"/{n}" for n in range(8)]
    sim.web = {"/": link_list(*paths)} | {path: article(path, paragraphs(path, 4)) for path in paths}
    sim.restart(watch=True, recrawl={"min": "1s", "max": "1d", "budget": "1/s"})
    watch(sim, 27)

    def speed_ups():
        waits = select(links.c.url, checks.c.due_at - checks.c.visited_at).join(checks, checks.c.link_id == links.c.id)
        with sim.database.read() as connection:
            waits = dict(connection.execute(waits).all())
        return [waits[SITE + "/5"] / waits[SITE + path] for path in ("/0", "/7")]

    before = speed_ups()
    imported(sim, [line(n, n, path) for n in range(60) for path in paths[: 1 if n else 8]])
    with sim.store.write() as transaction:
        for _ in range(60):
            transaction.clicks.add_click("seven", link_id(transaction, "/7"), 1)
    assert update_demand(sim.store) == 8
    sim.beat()
    assert all(now > 1.5 * then for now, then in zip(speed_ups(), before, strict=True))


def test_a_worker_starts_without_the_code_about_readers():
    code = "import sys, silkline.schedulers.worker; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout.split()
    assert "silkline.stores.store" in loaded
    assert [name for name in loaded if name.endswith((".usage", ".audiences", ".ratings", ".catalogue", "scipy"))] == []


def test_visits_before_any_import(crawled):
    assert "no session yet" in run(crawled, "visits")


def log_of_visits_to(crawled, url):
    """Write a gzipped log of thirty sessions, each from the home page through `url` to an unknown page."""
    log = crawled.folder / "access.log.gz"
    text = "".join(each for n in range(30) for each in walk(n, n, "/", url.removeprefix(SITE), "/=new"))
    log.write_bytes(gzip.compress(text.encode()))
    return log


def test_a_refused_import_imports_nothing_and_a_repeated_file_counts_once(crawled):
    log, other = log_of_visits_to(crawled, SITE + "/a"), crawled.folder / "notes.txt"
    other.write_text("Not a log\n")
    with pytest.raises(UsageError, match=r"notes\.txt is not an access log"):
        run(crawled, "import-log", log, other, "--site", SITE)
    with pytest.raises(UsageError, match="--site"):
        run(crawled, "import-log", log)
    assert [each["new"] for each in run(crawled, "import-log", log, log, "--site", SITE, "--json")] == [90, 0]


def test_visits_reports_sessions_paths_and_unknown_pages(crawled):
    last = SITE + "/c"
    run(crawled, "import-log", log_of_visits_to(crawled, last), "--site", SITE)
    [found] = run(crawled, "visits", "--json")
    assert (found["sessions"], found["paths"][0]) == (30, {"urls": [SITE + "/", last], "sessions": 30})
    assert "30 sessions, 30 visitors, 90 views" in run(crawled, "visits")
    assert run(crawled, "visits", "--seeds") == SITE + "/=new\n"


def test_visits_raise_a_page_in_search_results(crawled):
    last = run(crawled, "search", "owls", "--json")[-1]["url"]
    run(crawled, "import-log", log_of_visits_to(crawled, last), "--site", SITE)
    assert run(crawled, "search", "owls", "--json")[0]["url"] == last
    assert "2 stored pages" in run(crawled, "import-log")


def test_a_truncated_gzip_file_is_an_error_but_its_lines_are_kept(crawled):
    log = crawled.folder / "access.log.gz"
    log.write_bytes(gzip.compress("".join(walk(50, 0, *(f"/{n}" for n in range(400)))).encode())[:-200])
    with pytest.raises(SilklineError, match="cut short"):
        run(crawled, "import-log", log, "--site", SITE)
    assert run(crawled, "visits", "--json")[0]["views"] > 300


def test_imports_may_come_before_the_crawl_but_not_before_a_migration(tmp_path):
    def command(verb, *arguments):
        return CliRunner().invoke(app, [verb, str(file), *map(str, arguments)], catch_exceptions=False).output

    file, ratings, log = (tmp_path / name for name in ("crawl.yaml", "ratings.csv", "access.log"))
    file.write_text(f"seeds: [{SITE}]\n")
    ratings.write_text(f"ann,{SITE}/a,5\n")
    log.write_text(line(1, 0, "/a"))
    assert "1 rating will count once" in command("import-ratings", ratings)
    file.write_text(f"seeds: [{SITE}]\nstore: {{links: 'sqlite:///other.db'}}\n")
    for arguments in (["import-ratings", ratings], ["import-log", log, "--site", SITE]):
        with pytest.raises(SilklineError, match="silkline migrate"):
            command(*arguments)


def test_the_dashboard(crawled):
    with crawled.store.write() as transaction:
        for query, hits in [("Owls", 3), ("owls", 3), ("<i>zebra", 0), ("night", 3)]:
            transaction.clicks.add_query(query, hits)
        transaction.clicks.add_click("Owls", link_id(transaction, "/a"), 1)
    with Dashboard(crawled.crawl_file.path) as dashboard:
        assert "No sessions yet" in dashboard.page("/visits")
    imported(crawled, walk(1, 0, "/", "/a", "/<i>"))
    with Dashboard(crawled.crawl_file.path) as dashboard:
        found = dashboard.api("visits")
        assert [(each["searches"], each["clicks"]) for each in found["queries"]] == [(2, 1), (1, 0), (1, 0)]
        assert [each["query"] for each in found["fruitless_queries"]] == ["<i>zebra", "night"]
        assert found["pages"][0]["next"] == [{"url": SITE + "/a", "chance": 1}]
        given = {"session": found["latest"][0]["id"], "label": '"><i>\x1b'}
        assert dashboard.ask("/visits/label", given).status == 303
        assert dashboard.api("visits")["latest"][0]["label"] == '"><i>'
        assert "<i>" not in dashboard.page("/visits")
        assert dashboard.ask("/api/visits/label", given | {"session": "none"}).status == 400
