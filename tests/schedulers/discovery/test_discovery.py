"""Which links a crawl follows, and in what order."""

import pytest

from silkline.model.stored_cookies import Cookie
from tests.simulation import redirect

BRANCHES = {"/": ["/a", "/b"], "/a": ["/a1", "/a2"], "/b": ["/b1"], "/a1": ["/a11"]}


@pytest.mark.parametrize(
    ("order", "paths"),
    [("breadth", "/ /a /b /a1 /a2 /b1 /a11"), ("depth", "/ /a /a1 /a11 /a2 /b /b1")],
)
def test_breadth_and_depth_order(sim, order, paths):
    sim.web = BRANCHES
    assert sim.restart(order=order).run() == paths.split()


@pytest.mark.parametrize(
    ("scope", "hosts"),
    [
        ("seeds", {"www.a.test"}),
        (["a.test"], {"www.a.test", "sub.a.test"}),
        (["seeds", "b.test"], {"www.a.test", "b.test"}),
        ("web", {"www.a.test", "sub.a.test", "b.test", "nota.test"}),
    ],
)
def test_scope_decides_which_hosts_are_followed(sim, scope, hosts):
    sim.web = {"/": [f"https://{host}/" for host in ("www.a.test", "sub.a.test", "b.test", "nota.test")]}
    assert set(sim.restart(scope=scope).run()) == {"/", *(f"https://{host}/" for host in hosts)}


def test_a_site_that_a_seed_moves_to_comes_into_scope_with_the_links_already_rejected(sim):
    sim.web = {"/": ["http://new.test/early", "/out"], "/old": redirect("http://new.test/")}
    sim.web |= {"/out": redirect("http://other.test/")}
    fetched = sim.restart(seeds=["http://a.test/", "http://a.test/old"]).run()
    assert {"http://new.test/", "http://new.test/early"} <= set(fetched)
    assert sim.fate("http://other.test/") == ("rejected", "other.test is out of scope")


def test_a_seed_that_moves_widens_the_scope_for_its_whole_batch(sim):
    sim.web = {"/": ["http://new.test/early"], "/old": redirect("http://new.test/")}
    sim.restart(seeds=["http://a.test/", "http://a.test/old"], politeness={"connections": 2})
    sim.answer(sim.lease())
    assert sim.fate("http://new.test/early")[0] == "queued"


def test_a_denied_spelling_is_never_the_one_requested(sim):
    sim.web = {"/": ["/a?utm_source=x", "/b", "/c"], "/b": ["/a"], "/c": redirect("/c?utm_source=x")}
    assert sim.restart(deny=[r"\?"]).run() == ["/", "/b", "/c", "/a"]


def test_a_cookie_gate_serves_every_page_that_was_sent_to_it(sim):
    def pass_the_gate():
        [gate] = sim.lease(room=1)
        assert gate.url.path == "/gate"
        sim.web = {"/gate": redirect("/a"), "/b": ["/later"]}
        sim.answer([gate], cookies_set=[Cookie("a.test", "/", "seen", "1", False, None)])

    sim.restart(seeds=["http://a.test/a", "http://a.test/b"], politeness={"connections": 2})
    sim.answer(sim.lease(), outcome=redirect("/gate"))
    pass_the_gate()
    sim.answer(sim.lease())
    sim.answer(sim.lease(), outcome=redirect("/gate"))  # the cookie has expired
    pass_the_gate()
    sim.run()
    assert [sim.fate(path)[0] for path in ("/a", "/b", "/later")] == ["stored"] * 3


def test_each_refusal_names_what_decided(sim):
    sim.web = {"/": ["/ads/1", "/" + "x" * 99, "/2001/02/03/old", "/logo.png", "/a"], "/a": ["/deep"]}
    limits = {"depth": 1, "url_length": 100, "max_age": "90d"}
    assert sim.restart(deny=["/ads/"], limits=limits).run() == ["/", "/a"]
    assert [sim.fate(href)[1] for href in [*sim.web["/"][:4], "/deep"]] == [
        "deny matches '/ads/'",
        "longer than limits.url_length (100)",
        "its URL dates it before limits.max_age (90d)",
        "a .png file is not a page",
        "deeper than limits.depth (1)",
    ]


def test_a_link_rejected_from_one_page_is_taken_from_another(sim):
    sim.web = {"/": ["/story", "/list/"], "/list/": ["/story"]}
    rules = [{"follow": "/list/$", "kind": "index"}, {"from": "/list/$", "follow": "/story", "kind": "detail"}]
    assert sim.restart(rules=rules).run() == ["/", "/list/", "/story"]
    link = sim.link("/story")
    assert (link.kind, link.rules, link.depth, link.parent) == ("detail", "rules[1]", 2, "http://a.test/list/")


def test_a_sites_rules_touch_no_other_site(sim):
    sim.web = {"/": ["/x", "http://b.test/x", "http://b.test/ok"], "http://b.test/ok": ["http://a.test/y"]}
    fetched = sim.restart(scope="web", sites={"b.test": {"rules": [{"follow": "/ok"}]}}).run()
    assert set(fetched) == {"/", "/x", "http://b.test/ok", "/y"}


def test_depth_is_by_the_shortest_route_even_when_the_long_one_is_found_first(sim):
    sim.web = {
        "/": ["/long", "/short"],
        "/long": ["/longer"],
        "/longer": ["/meet"],
        "/short": ["/meet"],
        "/meet": ["/end"],
    }
    assert "/end" in sim.restart(order="depth", limits={"depth": 3}).run()
    assert (sim.link("/meet").depth, sim.link("/end").depth) == (2, 3)


def test_a_redirect_keeps_the_rule_and_the_depth(sim):
    sim.web = {"/": ["/story"], "/story": redirect("/elsewhere")}
    sim.restart(rules=[{"follow": "/story", "kind": "detail"}], limits={"depth": 1}).run()
    link = sim.link("/elsewhere")
    assert (link.state, link.kind, link.depth) == ("stored", "detail", 1)


@pytest.mark.parametrize("hop", [lambda n: f"/{n + 1}", lambda n: f"/{(n + 1) % 2}"], ids=["endless", "loop"])
def test_a_chain_of_redirects_ends(sim, hop):
    sim.web = {"/": ["/0"], **{f"/{n}": redirect(hop(n)) for n in range(30)}}
    fetched = sim.restart().run()
    assert len(fetched) == 12
    assert sim.fate(fetched[-1]) == ("failed", "more than 10 redirects in a row")


def test_pages_per_site_is_exact_and_can_be_raised(sim):
    sim.web = {"/": [f"/{n}" for n in range(9)]}
    sim.restart(limits={"pages_per_site": 3}, politeness={"connections": 8})
    sim.answer(sim.lease())
    leases = sim.lease()
    assert len(leases) == 2
    sim.answer(leases)
    assert len(sim.run()) == 3
    assert sim.fate("/5") == ("rejected", "the site has reached limits.pages_per_site (3)")
    assert sim.restart(limits={"pages_per_site": 5}).run() == ["/2", "/3"]


def test_edges_keep_their_anchor_text_and_order(sim):
    sim.web = {"/": ["/b", "http://b.test/", "/a"]}
    sim.restart().run()
    assert list(sim.stored()[0].page.links.items()) == [
        ("http://a.test/b", "to /b"),
        ("http://b.test/", "to http://b.test/"),
        ("http://a.test/a", "to /a"),
    ]
