"""A simulated crawl for the dashboard to show, and constants that its tests share."""

from prometheus_client.parser import text_string_to_metric_families

from silkline.model.fetches import Outcome
from silkline.model.links import State
from tests.simulation import redirect
from tests.support.local_web import article, linking, paragraphs

A = "http://a.test"
TOKEN = "a-token-for-these-tests"
MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script>"
AS_TEXT = MARKUP.replace("<", "&lt;")
OWN_PAGE = {"Sec-Fetch-Site": "same-origin"}


def store_of(sim):
    return {"links": "sqlite:///crawl.db" if sim.database.embedded else sim.database.label}


def crawl_a_site(sim, *, with_trap=False, **options):
    story = [*paragraphs("story", 4), "The oysters are back on the reef."]
    sim.robots = b"User-agent: *\nDisallow: /private"
    sim.web = {
        "/": linking(
            "/story", "/copy", "/old", "/dead", "/ads/1", "/private", "/day/1", *(f"/n/{n}" for n in range(12))
        ),
        "/story": article(f"Oysters {AS_TEXT}", story),
        "/copy": article(f"Oysters {AS_TEXT}", story),
        "/private": Outcome(State.SKIPPED, "robots.txt disallows it"),
        "/old": redirect("/story"),
        "/dead": Outcome(State.FAILED, f"HTTP 404 {MARKUP}"),
        **{f"/n/{n}": article(f"Herring {n}") for n in range(12)},
    }
    if with_trap:
        sim.otherwise = lambda path: f'<title>Day</title><p>No events.<p><a href="/day/{int(path[5:]) + 1}">Next</a>'
    options = {"deny": ["/ads/"], "store": store_of(sim), **options}
    sim.restart(**options).run()
    sim.now += 10
    sim.frontier.leave()
    sim.frontier = None
    return sim.crawl_file.path


def metrics(dashboard):
    families = text_string_to_metric_families(dashboard.page("/metrics"))
    return {(each.name, *sorted(each.labels.values())): each.value for family in families for each in family.samples}
