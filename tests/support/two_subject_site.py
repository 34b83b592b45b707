"""A small simulated crawl to make recommendations from."""

import json

from typer.testing import CliRunner

from silkline.cli.app import app
from silkline.model.urls import parse
from silkline.stores.usage_log import LoggedUrl, PageView
from tests.simulation import redirect
from tests.support.local_web import article, link_list, paragraphs

SITE = "http://a.test"


class TwoSubjectSite:
    """Two subjects, with a redirect, a duplicate and an empty page."""

    def __init__(self, sim, monkeypatch):
        def about(subject, name, *hrefs):
            return article(name, [*paragraphs(name, 3), f"{subject} {name}."], link_list(*hrefs))

        tea = {f"/tea{n}": about("Oolong leaves brew", f"t{n}") for n in range(1, 4)}
        tea["/tea1"] = about("Oolong leaves brew", "t1", "/old", "/empty", "/copy")
        cars = {f"/car{n}": about("Diesel engines roar", f"c{n}") for n in range(1, 4)}
        sim.web = {"/": link_list(*tea, *cars), **tea, **cars, "/old": redirect("/car1")}
        sim.web |= {"/empty": "<title>Oolong</title>", "/copy": tea["/tea2"]}
        sim.restart().run()
        self.sim = sim
        for module in ("silkline.cli.arguments", "silkline.cli.import_log", "silkline.web.watched"):
            monkeypatch.setattr(f"{module}.find_store", lambda file: sim.store)

    def run(self, verb, *arguments):
        given = [SITE + each if each.startswith("/") else each for each in arguments if isinstance(each, str)]
        given += [str(each) for each in arguments if not isinstance(each, str)]
        return CliRunner().invoke(app, [verb, str(self.sim.crawl_file.path), *given], catch_exceptions=False).stdout

    def lines(self, *arguments):
        return [json.loads(line) for line in self.run(*arguments, "--json").splitlines()]

    def paths(self, *arguments):
        return [line["url"].removeprefix(SITE) for line in self.lines(*arguments)]

    def log(self, sessions):
        views = [(n, step, parse(path, SITE)) for n, paths in enumerate(sessions) for step, path in enumerate(paths)]
        with self.sim.store.write() as transaction:
            transaction.usage.add(
                [PageView(100 * n + step, 0, 0, n, url.key) for n, step, url in views],
                {LoggedUrl(url.key, url.site, url.href, url.key) for _, _, url in views},
            )

    def rate(self, rows, *options):
        path = self.sim.folder / "ratings.csv"
        path.write_text("".join(f"{visitor},{SITE}{page},{value}\n" for visitor, page, value in rows))
        return self.lines("import-ratings", *options, path)

    def mark_gone(self, path):
        url = parse(path, SITE)
        with self.sim.store.write() as transaction:
            transaction.pages.mark_gone([transaction.links.by_url([url])[url.key].id])
