"""Crawls half of a made-up site, uses the commands that write to the store, kills the crawl, and saves the store."""

import os
import signal
import socket
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import yaml

from silkline.crawl.storage import find_store
from silkline.model.urls import parse
from silkline.rules.crawl_file import CrawlFile
from silkline.stores.versions import REVISIONS
from tests.saved_stores import STORE_FILE, SavedStore, row_counts
from tests.support.local_web import Web, article, link_list, linking, paragraphs
from tests.support.product import ROOT, Project, wait_until

ADDRESS, PORT = f"127.63.0.{len(REVISIONS)}", 18470
HOME = f"http://{ADDRESS}:{PORT}"
STORIES, FIRST_HALF = 16, 8
OPTIONS = {
    "seeds": [HOME + "/"],
    "rules": [{"follow": ".", "fields": {"by": {"css": ".by"}}}],
    "deny": ["/ads/"],
    "limits": {"rate": "200/s"},
    "politeness": {"delay": "0s"},
    "topic": {"keywords": ["owl"]},
    "recrawl": {"min": "36500d", "max": "36500d"},  # so that no page is due, whenever the test runs
}
COMMANDS = ("export --all --html", "changes --since 2000-01-01", "duplicates", "visits", "visits --sessions")


def story(number, *hrefs):
    texts = [f"<p>The {'owl' if number % 2 else 'heron'} of wood {number} was seen again, 新闻.</p>"]
    texts += [*paragraphs(f"story {number}", 3), "<p>All of the stories on this site are made up for a test.</p>"]
    return article(f"Story {number}", texts, f'<p class="by">Desk {number}</p>{link_list("/", *hrefs)}')


def made_up_site():
    """The stories are a chain, so the second half is found only by the crawl that resumes."""
    html = {f"/story/{n}": story(n, *[f"/story/{n + 1}"] * (n + 1 < STORIES)) for n in range(STORIES)}
    html["/"] = linking("/story/0", "/reprint", "/old", "/missing", "/private", "/ads/1", "/notes.txt")
    html["/reprint"] = story(1)
    html["/late-reprint"] = story(2)
    html[f"/story/{STORIES - 1}"] = story(STORIES - 1, "/late-reprint")
    plain = {"Content-Type": "text/plain"}
    return {path: (body, 200, {"ETag": '"1"'}) for path, body in html.items()} | {
        "/old": ("", 301, {"Location": "/story/0", "Set-Cookie": "reader=1; Max-Age=3000000000"}),
        "/notes.txt": ("\n\n".join(["Notes", *paragraphs("notes", 2)]), 200, plain),
        "/robots.txt": ("User-agent: *\nDisallow: /private\nSitemap: /map.xml", 200, plain),
        "/map.xml": ("<urlset><url><loc>/story/1</loc><lastmod>2024-05-17</lastmod></url></urlset>", 200, plain),
    }


def crawl_until_killed(project, site, path):
    """The crawl is killed while it holds the lease on `path`."""
    site.pages[path].delay = 60
    process = project.start()
    wait_until(lambda: path in site.asked() and project.fate(HOME + path)[0] == "fetching")
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def add_readers(project):
    visits = [(visitor, n) for visitor in (1, 2, 3) for n in range(visitor + 1)]
    line = '127.0.0.{0} - - [17/May/2024:08:3{1}:00 +0000] "GET /story/{1} HTTP/1.1" 200 5 "-" "Mozilla/5.0"\n'
    (project.folder / "access.log").write_text("".join(line.format(*visit) for visit in visits))
    (project.folder / "ratings.csv").write_text("".join(f"v{who},{HOME}/story/{n},{n + 1}\n" for who, n in visits))
    with closing(find_store(CrawlFile(project.file))) as store, store.write() as transaction:
        [link] = transaction.links.by_url([parse(HOME + "/story/1")]).values()
        transaction.clicks.add_query("owl", 1)
        transaction.clicks.add_click("owl", link.id, 1)
    project.run("import-log", "access.log", "--site", HOME)
    project.run("import-ratings", "ratings.csv")
    project.run("visits", "--label", f"{project.look('visits', '--sessions')[0]['id']}=regular")
    project.run("label", HOME + "/story/1", "--relevant")
    project.run("rank")


def dump_of(path):
    with closing(sqlite3.connect(path)) as database:
        database.execute("UPDATE workers SET machine = 'elsewhere'")
        sql = "\n".join(database.iterdump())
    assert not [each for each in (str(path.parents[2]), str(ROOT), socket.gethostname() + " ") if each in sql]
    return sql


def main():
    saved = SavedStore(ADDRESS, PORT, made_up_site(), yaml.safe_dump(OPTIONS), sql="", rows={}, printed={})
    with tempfile.TemporaryDirectory() as folder, Web() as web, closing(Project(Path(folder))) as project:
        site = saved.serve(web)
        project.file.write_text(yaml.safe_dump(OPTIONS | {"deny": ["/ads/", f"/story/{FIRST_HALF}$"]}))
        project.crawl()
        project.file.write_text(saved.crawl_file)
        add_readers(project)
        crawl_until_killed(project, site, f"/story/{FIRST_HALF + 1}")
        path, printed = project.folder / STORE_FILE, {call: project.look(*call.split()) for call in COMMANDS}
        saved = saved._replace(sql=dump_of(path), rows=row_counts(path), printed=printed)
    saved.save(REVISIONS[-1])
    print(f"Saved format {REVISIONS[-1]}. Empty tables: {', '.join(name for name, n in saved.rows.items() if not n)}.")


if __name__ == "__main__":
    main()
