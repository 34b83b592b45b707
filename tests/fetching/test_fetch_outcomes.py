"""Many small sites, each with one quirk of real servers, crawled together by the real command."""

import gzip
import ssl
import zlib

import brotli
import pytest
import trustme

from tests.support.local_web import Answer, Web, linking, moved, new_address, page, robots
from tests.support.product import Project

LARGE = page("large", "word " * 100_000).encode()


class Quirks:
    """Builds one site for each quirk, and crawls them all once."""

    def __init__(self, web, project):
        self.web, self.project, self.sites, self.options = web, project, {}, {}
        self.plain_twins = {}
        self.outside = web.site({"/": page("outside"), "/robots.txt": robots("")})
        self.private = web.site({"/": page("private")}, address=new_address(allowed=False))
        self.robots_host = web.site({"/r": robots("User-agent: *\nDisallow: /no")})
        self._add_robots_quirks()
        self._add_redirect_quirks()
        self._add_body_quirks()
        self._add_tls_quirks()
        project.write(
            seeds=[site.url + "/" for site in self.sites.values()],
            scope=["seeds", self.private.host],
            limits={"body": "100KB"},
            politeness={"contact": "ops@example.com"},
            network={"headers": {"Authorization": "Bearer top", "Accept-Language": "fi"}},
            sites=self.options,
        )
        project.crawl()
        self.pages = project.pages("--html")

    def add(self, name, pages, site_options=None, **server):
        """The home page links to every other page, unless `pages` has its own."""
        site = self.web.site({"/": linking(*(path for path in pages if path != "/robots.txt")), **pages}, **server)
        self.sites[name] = site
        self.options[site.host] = site_options or {}

    def fate(self, name, path):
        return self.project.fate(self.sites[name].url + path)

    def page(self, name, path):
        return self.pages[self.sites[name].url + path]

    def _add_robots_quirks(self):
        both = {"/yes": page("yes"), "/no": page("no")}
        self.add("rules", {"/robots.txt": robots("User-agent: silkline\nDisallow: /no"), **both, "/to": moved("/no2")})
        self.add("forbidden file", {"/robots.txt": Answer("User-agent: *\nDisallow: /", 403), **both})
        self.add("moved file", {"/robots.txt": moved(self.robots_host.url + "/r"), **both})
        self.add("looping file", {"/robots.txt": moved("/robots.txt"), **both})
        self.add("huge file", {"/robots.txt": robots("User-agent: *\nDisallow: /no\n" + "#\n" * 6_000_000), **both})
        self.add("denied file", {"/robots.txt": robots("User-agent: *\nDisallow: /no"), **both}, {"deny": ["txt"]})
        self.add(
            "directives",
            {
                "/noindex": page("n", '<a href="/found">f</a>', '<meta name="Robots" content="noindex">'),
                "/ours": page("o", head='<meta name="silkline" content="noindex">'),
                "/theirs": Answer(page("t"), headers={"X-Robots-Tag": "otherbot: noindex"}),
                "/header": Answer(linking("/never"), headers={"X-Robots-Tag": ["noarchive", "nofollow"]}),
            },
        )

    def _add_redirect_quirks(self):
        def gate(path, detour):
            return lambda hit: page("inside") if f"{path[1:]}=1" in hit.headers.get("cookie", "") else detour

        self.add(
            "redirects",
            {
                "/old": moved("/dir/new", 308),
                "/raw": moved("/caf\xe9"),
                "/out": moved(self.outside.url + "/"),
                "/private": moved(self.private.url + "/"),
                "/file": moved("file:///etc/hosts"),
                "/quick": page("q", head='<meta http-equiv="refresh" content="1; url=/dir/new">'),
                "/header": Answer(page("h"), headers={"Refresh": "0; url=/dir/new"}),
                "/slow": page("s", head='<meta http-equiv="refresh" content="30; url=/later">'),
                "/self": gate("/self", moved("/self", **{"Set-Cookie": "self=1"})),
                "/round": gate("/round", moved("/consent")),
            },
        )
        self.sites["redirects"].pages |= {
            "/dir/new": linking("child"),
            "/dir/child": page("child"),
            "/caf%E9": page("coffee"),
            "/later": page("later"),
            "/consent": moved("/round", **{"Set-Cookie": "round=1; Path=/"}),
        }
        self.new_home = self.web.site({"/": page("new home")})
        self.add("moved seed", {"/": moved(self.new_home.url + "/", 301)}, {"network": {"headers": {"X-Own": "1"}}})

    def _add_body_quirks(self):
        small = page("packed").encode()
        packed = {"gzip": gzip.compress(small), "br": brotli.compress(small), "deflate": zlib.compress(small)}
        self.add(
            "bodies",
            {
                **{f"/{name}": Answer(body, headers={"Content-Encoding": name}) for name, body in packed.items()},
                "/large": Answer(LARGE),
                "/unsized": Answer(raw=b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n" + LARGE),
                "/bomb": Answer(gzip.compress(LARGE), headers={"Content-Encoding": "gzip"}),
                "/garbled": Answer(b"not gzip", headers={"Content-Encoding": "gzip"}),
                "/report": Answer(b"Rar!" * 100_000, headers={"Content-Type": "application/vnd.rar"}),
                "/untyped": Answer(page("untyped"), headers={"Content-Type": None}),
                "/blank": Answer(""),
                "/missing": Answer(LARGE, 404),
                "/odd[1]|x?a=%zz": page("odd"),
                "/full": Answer(
                    '<html lang="de"><title>Fähre</title><meta name="date" content="2026-03-02"><nav>Menü</nav>'
                    "<article><h1>Nachtfähre</h1><p>Sie fährt wieder.</p><h2>Preise</h2>"
                    '<p>Wie <a href="/">zuvor</a>.</p>'.encode("cp1252"),
                    headers={"Content-Type": "text/html; charset=latin1", "Set-Cookie": "secret=1", "ETag": '"1"'},
                ),
            },
        )

    def _add_tls_quirks(self):
        authority = trustme.CA()
        authority.cert_pem.write_to_path(self.project.folder / "ca.pem")
        networks = {"own ca": {"ca_file": "ca.pem"}, "unknown ca": {}, "unverified": {"verify_tls": False}}
        for name, network in {**networks, "wrong name": {"ca_file": "ca.pem"}}.items():
            address, context = new_address(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            authority.issue_cert(address if name in networks else "other.test").configure_cert(context)
            plain = self.web.site({"/": page("plain")}, address=address)
            self.add(name, {"/": linking(plain.url + "/")}, {"network": network}, address=address, tls=context)
            self.plain_twins[name] = plain
        self.add("behind an unknown proxy", {}, {"network": {"proxy": self.sites["unknown ca"].url}})


@pytest.fixture(scope="module")
def quirks(tmp_path_factory):
    with Web() as web:
        yield Quirks(web, Project(tmp_path_factory.mktemp("quirks")))


@pytest.mark.parametrize(
    ("site", "path", "state", "words"),
    [
        ("rules", "/yes", "stored", ""),
        ("rules", "/no", "skipped", "robots.txt disallows it"),
        ("rules", "/no2", "skipped", "robots.txt disallows it"),
        ("forbidden file", "/no", "stored", ""),
        ("moved file", "/no", "skipped", "robots.txt"),
        ("looping file", "/no", "stored", ""),
        ("huge file", "/no", "skipped", "robots.txt"),
        ("denied file", "/no", "skipped", "robots.txt"),
        ("directives", "/noindex", "skipped", "noindex"),
        ("directives", "/found", "failed", "HTTP 404"),
        ("directives", "/ours", "skipped", "noindex"),
        ("directives", "/theirs", "stored", ""),
        ("directives", "/never", "rejected", "nofollow"),
        ("redirects", "/old", "redirected", "HTTP 308"),
        ("redirects", "/dir/child", "stored", ""),
        ("redirects", "/caf%E9", "stored", ""),
        ("redirects", "/file", "failed", "HTTP 302"),
        ("redirects", "/quick", "redirected", "refresh"),
        ("redirects", "/header", "redirected", "refresh"),
        ("redirects", "/slow", "stored", ""),
        ("redirects", "/later", "stored", ""),
        ("redirects", "/self", "stored", ""),
        ("redirects", "/round", "stored", ""),
        ("bodies", "/large", "skipped", "larger than limits.body (100KB)"),
        ("bodies", "/unsized", "skipped", "limits.body"),
        ("bodies", "/bomb", "skipped", "limits.body"),
        ("bodies", "/garbled", "failed", "could not be unpacked"),
        ("bodies", "/report", "skipped", "application/vnd.rar"),
        ("bodies", "/untyped", "stored", ""),
        ("bodies", "/missing", "failed", "HTTP 404 Not Found"),
        ("bodies", "/odd[1]|x?a=%zz", "stored", ""),
        ("own ca", "/", "stored", ""),
        ("unverified", "/", "stored", ""),
        ("unknown ca", "/", "failed", "TLS certificate was refused"),
        ("behind an unknown proxy", "/", "failed", "TLS certificate was refused"),
        ("wrong name", "/", "failed", "TLS certificate was refused"),
    ],
)
def test_each_link_ends_in_the_expected_state_with_its_reason(quirks, site, path, state, words):
    found_state, reason = quirks.fate(site, path)
    assert (found_state, words in reason) == (state, True), reason


def test_what_robots_rules_forbid_is_never_requested(quirks):
    assert sorted(quirks.sites["rules"].asked()) == ["/", "/to", "/yes"]
    assert "/never" not in quirks.sites["directives"].asked()


def test_redirects_stay_in_scope_and_off_private_addresses(quirks):
    assert quirks.outside.hits == quirks.private.hits == []
    assert "is a private address" in quirks.project.fate(quirks.private.url + "/")[1]


def test_a_target_of_several_redirects_is_fetched_once(quirks):
    assert quirks.sites["redirects"].asked().count("/dir/new") == 1


@pytest.mark.parametrize("encoding", ["gzip", "br", "deflate"])
def test_bodies_are_unpacked(quirks, encoding):
    assert quirks.page("bodies", f"/{encoding}")["html"] == page("packed")


def test_a_page_keeps_what_was_read_from_it(quirks):
    stored, home = quirks.page("bodies", "/full"), quirks.sites["bodies"].url + "/"
    assert stored["text"] == "Nachtfähre\nSie fährt wieder.\nPreise\nWie zuvor."
    assert stored["headings"] == [{"level": 1, "text": "Nachtfähre"}, {"level": 2, "text": "Preise"}]
    assert (stored["title"], stored["language"], stored["published_at"], stored["depth"]) == (
        "Fähre",
        "de",
        "2026-03-02",
        1,
    )
    assert (stored["links"], stored["anchors"]) == ([home], {home: "zuvor"})
    assert stored["headers"]["etag"] == '"1"'
    assert "secret" not in str(stored)


def test_an_empty_page_is_labelled_and_left_out_of_the_default_export(quirks):
    assert quirks.page("bodies", "/blank")["labels"] == ["empty"]
    assert quirks.sites["bodies"].url + "/blank" not in quirks.project.pages(labelled_too=False)


def test_credentials_are_sent_only_to_the_site_they_are_for(quirks):
    seed = quirks.sites["moved seed"].hits[-1].headers
    assert (seed["authorization"], seed["x-own"]) == ("Bearer top", "1")
    assert seed["user-agent"].endswith(" (+ops@example.com)")
    for hit in (*quirks.new_home.hits, *quirks.robots_host.hits, quirks.plain_twins["own ca"].hits[-1]):
        assert hit.headers["accept-language"] == "fi"
        assert not {"authorization", "x-own"} & hit.headers.keys()
