"""Builds access logs, and imports them into a simulated crawl."""

import json
import time

from typer.testing import CliRunner

from silkline.analytics.access_logs import log_import
from silkline.cli.app import app
from silkline.model.urls import parse
from silkline.schedulers import standings
from silkline.stores import usage_log
from tests.support.local_web import article, link_list, paragraphs

SITE, START = "http://a.test", 1_700_000_000
BROWSER = "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0"


def log_line(who, second, target, status=200, agent=BROWSER, more="", method="GET"):
    stamp = time.strftime("%d/%b/%Y:%H:%M:%S +0000", time.gmtime(START + second))
    return f'2001:db8::{who} - - [{stamp}] "{method} {target} HTTP/1.1" {status} 512 "-" "{agent}"{more}\n'


def session_lines(who, second, *targets, pause=20):
    return [log_line(who, second + pause * step, target) for step, target in enumerate(targets)]


def import_lines(sim, lines, site=SITE, cookie=None):
    path = sim.folder / "access.log"
    path.write_text("".join(lines))
    importing = log_import.LogImport(sim.store, parse(site), cookie)
    importing.read(path)
    return +importing.counts


def link_id(transaction, path):
    url = parse(SITE + path)
    return transaction.links.by_url([url])[url.key].id


def use_small_batches(monkeypatch):
    """Make a short log span several batches."""
    monkeypatch.setattr(log_import, "_VIEWS_PER_BATCH", 50)
    monkeypatch.setattr(standings, "_LINKS_PER_BATCH", 2)
    for name in ("_ROWS_PER_BATCH", "_MAX_CACHED_URLS"):
        monkeypatch.setattr(usage_log, name, 5)


def crawl_owl_pages(sim):
    """Crawl a few pages, into a store where the commands find them."""
    sim.web = {"/": link_list("/a", "/b", "/c")}
    sim.web |= {path: article("Owls", [*paragraphs(path, 4), "Owls hunt by night."]) for path in ("/a", "/b", "/c")}
    sim.restart(store={"links": "sqlite:///crawl.db"}).run()
    return sim


def run_command(sim, verb, *arguments):
    done = CliRunner().invoke(app, [verb, str(sim.crawl_file.path), *map(str, arguments)], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return [json.loads(each) for each in done.stdout.splitlines()] if "--json" in arguments else done.output
