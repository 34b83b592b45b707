"""A site's text reaches neither a terminal as control codes, nor a spreadsheet as a formula."""

import csv
import io
import re

import pytest

from silkline.cli import output
from silkline.text import csv_cell
from tests.support import sample_files
from tests.support.local_web import Answer, Web, article, linking, moved, paragraphs, robots
from tests.support.product import BIN, ROOT, Project

CODES = "\x1b]0;owl\x07\x1b[2J\x9b2J\x08\x7f"
CONTROL_CODE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")
FORMULA = "=1+1;=2+2"


def story(name):
    head = f'<meta http-equiv="content-language" content="{CODES}"><meta name="date" content="{CODES}">'
    texts = [*paragraphs("story", 4), f"Owl {CODES} &#27;[2J", f"<h2>{CODES}</h2>", f"<pre>{CODES}\n\r{CODES}</pre>"]
    html = article(f"{FORMULA} {name} {CODES}", texts, f'<b>@{CODES}</b><a href="/b;=1+1">{CODES}</a>', head)
    return Answer(html, headers={"X-Note": "\x9b2J", "Content-Language": "\x9b2J", "ETag": "\x9b2J"})


@pytest.fixture(scope="module")
def crawled(tmp_path_factory):
    """By Scrapy's own command, whose log is the fullest, and then again by silkline's."""
    pages = {
        "/a": story("a"),
        "/b;=1+1": story("b"),
        "/text": sample_files.served("\n\n".join([*paragraphs("text", 4), f"Owl {CODES}"]), "text/plain"),
        "/feed": sample_files.served(
            f"<rss><item><title>&#155;{CODES}</title><link>/{CODES}</link></item></rss>", "text/xml"
        ),
        "/type": sample_files.served("x", "text/\x9b2J"),
        "/moved": moved("/to\x9b2J"),
        "/status": Answer(raw=f"HTTP/1.1 404 {CODES}\r\nContent-Length: 0\r\n\r\n".encode()),
        "/coding": Answer("x", headers={"Content-Encoding": "\x9b2J"}),
        "/cookie": Answer(status=404, headers={"Set-Cookie": "\x9b=2J; Domain=\x9b2J"}),
    }
    with Web() as web:
        site = web.site({"/": linking(*pages, f"/?{CODES}", f"x{CODES}:y"), **pages})
        site.pages["/robots.txt"] = robots(f"User-agent: *\nDisallow: /x{CODES}\nSitemap: /map{CODES}")
        project = Project(tmp_path_factory.mktemp("hostile"))
        options = {"seeds": [site.url + "/"], "rules": [{"follow": ".", "fields": {"by": {"css": "b"}}}]}
        project.write(**options, recrawl={"min": "0.001s", "max": "0.001s"})
        feed = project.folder / "feed.csv"
        first = project.execute(
            BIN / "scrapy", "crawl", "focused", "-a", f"config={project.file}", "-o", feed, cwd=ROOT
        )
        site.pages["/a"].body = site.pages["/a"].body.replace("Owl", "Barn owl")
        second = project.crawl("--verbose", "--json")
        line = f'127.0.0.1 - - [17/May/2024:08:30:00 +0000] "GET /{CODES} HTTP/1.1" 200 5 "-" "{CODES}" "sid={CODES}"\n'
        (project.folder / "access.log").write_text(line + line.replace(f"/{CODES}", "/a"))
        third = project.run("import-log", "access.log", "--site", site.url)
        yield project, site, [first, second, third]


def test_logs_and_summaries_hold_no_control_code(crawled):
    for done in crawled[2]:
        assert done.stderr
        assert not CONTROL_CODE.findall(done.stdout + done.stderr)


@pytest.mark.parametrize("as_json", [[], ["--json"]], ids=["text", "json"])
@pytest.mark.parametrize(
    "call",
    [
        *("status", "changes", "duplicates", "rank", "search owl --explain", "visits", "visits --sessions"),
        *("explain /a", "explain /type", "explain /moved", "related /text", "export --all --html --markdown"),
    ],
)
def test_a_command_prints_no_control_code(crawled, call, as_json):
    project, site, _ = crawled
    done = project.run(*(site.url + word if word[0] == "/" else word for word in call.split()), *as_json)
    assert done.stdout
    assert not CONTROL_CODE.findall(done.stdout + done.stderr)


def test_whatever_is_printed_loses_its_control_codes():
    with output.err.capture() as captured:
        output.err.print(f"a{CODES}\rb")
    assert captured.get() == "a]0;owl[2J2Jb\n"


def test_no_csv_file_has_a_cell_that_would_run(crawled):
    project = crawled[0]
    project.run("export", "--all", "--html", "--markdown", "-o", "pages.csv")
    project.run("rank", "--export", "graph.csv")
    for name in ("pages.csv", "graph.csv", "feed.csv"):
        text = (project.folder / name).read_text("utf-8-sig")
        cells = [cell for row in csv.reader(io.StringIO(text)) for cell in row]
        assert any(";=" in cell for cell in cells)
        assert not [cell for cell in cells if re.match(r"\s*[-=+@]", cell)], name
        assert set(re.sub(r'"[^"]*"', "", text)) == {",", "\n"}, f"{name} has text outside quotes"
        assert not CONTROL_CODE.findall(text)


@pytest.mark.parametrize(
    ("value", "cell"),
    [("-1+1", "'-1+1"), ("\t\n@a", "'\t\n@a"), ("\r\0=a", "'=a"), ("＝a", "'＝a"), ("a=b", "a=b"), (["=a"], '["=a"]')],
)
def test_a_csv_cell_that_looks_like_a_formula_is_escaped(value, cell):
    assert csv_cell(value) == cell
