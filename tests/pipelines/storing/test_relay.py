"""Crawls whose pages go to a search server."""

import signal
from uuid import uuid4

import pytest

from silkline.model.urls import parse
from silkline.pipelines.storing.relay import Relay
from silkline.schedulers import upkeep
from silkline.stores.page_table import NewPage
from silkline.stores.search.server_index import SearchServer
from tests.servers import SearchProxy
from tests.support.local_web import article, link_list, page, paragraphs, star, tree
from tests.support.product import wait_until

pytestmark = pytest.mark.slow


@pytest.fixture
def index():
    return f"test-{uuid4().hex}"


@pytest.fixture
def proxy(opensearch):
    with SearchProxy(opensearch.url) as proxy:
        yield proxy


@pytest.fixture(params=["elasticsearch", "opensearch"])
def server_url(request):
    if request.param == "elasticsearch":
        return request.getfixturevalue("elasticsearch_url")
    return "opensearch+" + request.getfixturevalue("opensearch").url


def searchable(opensearch, index):
    return opensearch.request("GET", f"/{index}/_count")["count"]


def test_migrate_moves_a_crawl_to_postgresql_and_a_search_server(web, project, postgres, server_url, index):
    site = web.site(tree(40) | {"/7": page("新闻", "<h2>Part</h2><p><b>Desk</b> and a sentence under it.</p>")})
    project.write(seeds=[site.url + "/"], stop_after={"pages": 20}).crawl()
    before = project.pages("--html")
    store = {"links": postgres.new_database(), "pages": server_url, "index": index}
    project.write(seeds=[site.url + "/"], store=store)
    assert "Every page is in the index" in project.run("migrate").stderr
    assert project.pages("--html") == before
    project.write(seeds=[site.url + "/"], store=store, rules=[{"follow": ".", "fields": {"by": {"css": "b"}}}])
    project.crawl("--workers", "2")
    pages = project.pages()
    assert len(site.asked()) == len(set(site.asked())) == len(pages)
    stored = pages[site.url + "/7"]
    [source] = SearchServer(server_url, index).get([stored["id"]], bodies=False).values()
    assert source["fields"] == stored["fields"] == {"by": "Desk"}
    assert (source["text"], source["site"]) == (stored["text"], site.host)
    project.write(seeds=[site.url + "/"], store={"links": store["links"]})
    assert "pages are on a search server" in project.run("export", status=1).stderr
    assert "pages are on a search server" in project.crawl(status=2).stderr


def test_an_outage_and_overload_lose_nothing(web, project, opensearch, proxy, index):
    site = web.site(tree(80))
    politeness = {"delay": "0.05s", "connections": 1}
    process = project.write(
        seeds=[site.url + "/"], store={"pages": proxy.url, "index": index}, politeness=politeness
    ).start()
    wait_until(lambda: len(site.asked()) > 10)
    proxy.down = True
    wait_until(lambda: "waiting for the search server" in project.log())
    proxy.throttle, proxy.down = True, False
    wait_until(lambda: proxy.throttled > 10)
    proxy.throttle = False
    assert process.wait(120) == 0
    assert searchable(opensearch, index) == len(project.pages()) == len(site.asked()) == 80


def test_pages_that_a_stop_leaves_unsent_are_exported_and_can_be_sent(web, project, opensearch, proxy, index):
    site = web.site(star(5, delay=0.5))
    process = project.write(seeds=[site.url + "/"], store={"pages": proxy.url, "index": index}).start()
    wait_until(lambda: site.hits)
    proxy.down = True
    wait_until(lambda: "6 waiting for the search server" in project.log())
    process.send_signal(signal.SIGINT)
    assert process.wait(20) == 0
    assert "6 unsent" in project.log()
    assert len(project.pages()) == 6
    proxy.down = False
    project.run("resend")
    assert searchable(opensearch, index) == 6


def test_a_refused_page_stays_visible_and_can_be_sent_again(web, project, opensearch, proxy, index):
    site = web.site(star(3))
    proxy.refuse = {parse(site.url + "/1").id}
    done = project.write(seeds=[site.url + "/"], store={"pages": proxy.url, "index": index}).crawl()
    assert "1 refused" in done.stderr
    assert (project.status()[0]["refused"], len(project.pages()), searchable(opensearch, index)) == (1, 4, 3)
    assert site.url + "/1" in project.run("status").stdout
    assert "refused 1 page" in project.run("resend", status=1).stderr
    proxy.refuse = set()
    project.run("resend")
    assert (project.status()[0]["refused"], searchable(opensearch, index)) == (0, 4)


def test_an_api_key_and_a_ca_file(web, project, opensearch, index):
    with SearchProxy(opensearch.url, tls=True) as proxy:
        proxy.credentials = "ApiKey cmlnaHQ="
        site = web.site(star(1))
        project.write(
            seeds=[site.url + "/"],
            store={"pages": proxy.url, "index": index, "api_key": "${KEY}", "ca_file": str(proxy.ca_file)},
        )
        [line] = project.crawl(status=1, env=project.env | {"KEY": "d3Jvbmc="}).stderr.splitlines()
        assert ("d3Jvbmc" in line, site.hits) == (False, [])
        project.crawl(env=project.env | {"KEY": "cmlnaHQ="})
    assert searchable(opensearch, index) == 2


@pytest.mark.parametrize("flavour", ["", "opensearch+"], ids=["elasticsearch", "opensearch"])
def test_a_key_that_may_not_refresh_can_crawl_resend_and_search(web, project, opensearch, proxy, index, flavour):
    proxy.may_refresh = False
    project.write(seeds=[web.site(star(2)).url + "/"], store={"pages": flavour + proxy.url, "index": index}).crawl()
    assert searchable(opensearch, index) == 3
    project.run("resend")
    assert len(project.look("search", "sentence")) == 3


def test_leasing_pauses_while_the_outbox_is_full(sim, proxy, index, monkeypatch):
    monkeypatch.setattr(upkeep, "OUTBOX_LIMIT", 3)
    sim.search = SearchServer(proxy.url, index)
    sim.search.prepare()
    sim.restart(seeds=[f"http://a.test/{n}" for n in range(9)]).run(most=3)
    sim.beat()
    assert sim.turn()[:2] == ([], (1, "the search server to catch up"))
    Relay(sim.store, sim.search, sim.frontier.me.id).send_batch()
    sim.beat()
    assert len(sim.lease()) == 1


def test_a_page_claimed_by_a_missing_worker_is_sent(sim, proxy, index):
    sim.search = SearchServer(proxy.url, index)
    sim.search.prepare()
    sim.restart().run()
    with sim.store.write() as transaction:
        assert len(transaction.outbox.claim(worker=0, count=5)) == 1
    relay = Relay(sim.store, sim.search, sim.frontier.me.id)
    relay.send_batch()
    assert relay.finish()


def test_a_page_that_changes_while_it_is_being_sent_is_sent_again(sim, proxy, index, monkeypatch):
    sim.search = server = SearchServer(proxy.url, index)
    server.prepare()
    sim.restart().run()
    [stored], send = sim.stored(), server.send

    def send_and_change(documents):
        monkeypatch.undo()
        stored.page.text, sim.now = "newer", sim.now + 1
        with sim.store.write() as transaction:
            transaction.pages.save([NewPage(stored.link.id, stored.page, None)])
        return send(documents)

    monkeypatch.setattr(server, "send", send_and_change)
    relay = Relay(sim.store, server, sim.frontier.me.id)
    while not relay.finish():
        relay.send_batch()
    assert server.get([stored.page.id], bodies=False)[stored.page.id]["text"] == "newer"


def test_a_page_that_the_server_holds_is_relabelled_there(web, project, opensearch, index):
    story = paragraphs("story", 9)
    site = web.site({"/": article("Part", story[:3], link_list("/whole")), "/whole": article("Whole", story)})
    store = {"pages": "opensearch+" + opensearch.url, "index": index}
    project.write(seeds=[site.url + "/"], store=store, stop_after={"pages": 1}, dedup={"hide": "partial"})
    project.crawl()
    before = project.pages()[site.url + "/"]
    project.crawl()
    [source] = SearchServer(store["pages"], index).get([before["id"]], bodies=False).values()
    assert (source["duplicate_of"], source["hidden"], source["text"]) == (site.url + "/whole", True, before["text"])


def test_changes_are_diffed_and_gone_pages_hidden_with_a_search_server(web, project, opensearch, index):
    site = web.site({"/": link_list("/a", "/b"), "/a": page("a", "<p>Old line.</p>"), "/b": page("b")})
    store = {"pages": "opensearch+" + opensearch.url, "index": index}
    project.write(seeds=[site.url + "/"], store=store, recrawl={"min": "1ms", "max": "1ms"}).crawl()
    site.pages["/a"] = page("a", "<p>New line.</p>")
    del site.pages["/b"]
    project.crawl()
    assert "-Old line.\n+New line." in [line["diff"] for line in project.lines("changes")]
    [source] = SearchServer(store["pages"], index).get([parse(site.url + "/b").id], bodies=False).values()
    assert (source["hidden"], source["labels"]) == (True, ["gone"])
