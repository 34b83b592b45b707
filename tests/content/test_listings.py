"""Sitemaps, feeds, URLs in text, and scripts that redirect."""

import gzip
import time
from datetime import UTC, datetime, timedelta

import pytest

from silkline.content.document import HtmlDocument
from silkline.content.implicit_links import feed_urls, script_redirect
from silkline.content.listings import MAX_ENTRIES, ListingTooLarge, read_listing
from silkline.content.text_links import urls_in_html_text, urls_in_text
from silkline.model.links import Edge, Listing, Relation
from silkline.model.robots_txt import RobotsRules
from silkline.model.urls import parse
from silkline.schedulers.revisits.listed_dates import newly_dated
from tests.support.local_web import Answer, article, link_list, page, robots

HERE = parse("http://a.test/dir/list")
MAY_17 = datetime(2024, 5, 17, tzinfo=UTC).timestamp()


def ago(**duration):
    return (datetime.now(UTC) - timedelta(**duration)).isoformat()


def sitemap(entries, root="urlset", entry="url"):
    """`entries` maps each URL to its date, or to None."""
    dates = {url: f"<lastmod>{at}</lastmod>" if at else "" for url, at in entries.items()}
    inside = "".join(f"<{entry}><loc>\n {url} </loc>{date}</{entry}>" for url, date in dates.items())
    return f'<?xml version="1.0"?><{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{inside}</{root}>'


def rss(*items):
    return f"<rss><channel><link>/</link>{''.join(f'<item>{item}</item>' for item in items)}</channel></rss>"


def xml(body, **headers):
    return Answer(body, headers={"Content-Type": "application/xml", **headers})


def listed(body, content_type="text/xml", most=10**7):
    return read_listing(HERE, content_type, body.encode() if isinstance(body, str) else body, most)


def hrefs(listing):
    return [edge.url.href.removeprefix("http://a.test") for edge in listing.edges]


ONE = sitemap({"http://a.test/é?x=1&y=2": "2024-05-17"})


@pytest.mark.parametrize(
    "body",
    [
        ONE,
        "\ufeff\n\n" + ONE,
        ONE.encode("utf-16"),
        ONE.replace('"1.0"', '"1.0" encoding="ISO-8859-1"').encode("latin-1"),
        ONE.replace("?><", '?><?xml-stylesheet href="s.xsl"?><!-- made by <a> tool --><'),
        ONE.replace("&", "&amp;"),
        ONE.replace("\n http", "<![CDATA[http").replace(" </loc>", "]]></loc>"),
        ONE.replace(" xmlns=", " x="),
        ONE.replace("<loc>", "").replace("</loc>", ""),
        ONE.removesuffix("</urlset>") + "<url><lo",
        gzip.compress(ONE.encode()),
        gzip.compress(ONE.encode())[:-4],
        gzip.compress(ONE.encode()[:150]) + gzip.compress(ONE.encode()[150:]),
    ],
)
def test_a_sitemap_reads_the_same_however_it_was_written(body):
    assert listed(body).edges == [Edge(parse("http://a.test/é?x=1&y=2"), "", Relation.ENTRY, MAY_17)]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (rss("<link>a</link>", "<guid>http://a.test/b</guid>"), ["/dir/a", "/b"]),
        (rss('<guid isPermaLink="false">http://a.test/b</guid>', "<link>javascript:x</link>"), []),
        (rss('<link>/count</link><f:origLink xmlns:f="f">/real</f:origLink>'), ["/real"]),
        (rss("<title>&nbsp; Q&A</title><link>/a?b&c</link>"), ["/a?b&c"]),
        ('<feed xml:base="/b/"><entry><link rel="edit" href="no"/><link href="yes"/></entry></feed>', ["/b/yes"]),
        ('<r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><item r:about="/a"/></r:RDF>', ["/a"]),
        ("# all\r\nhttp://a.test/1\r\n\r\n http://a.test/2 \r\nhttp://a.test/1", ["/1", "/2"]),
        ('<!DOCTYPE rss [<!ENTITY e SYSTEM "file:///etc/hostname">]>' + rss("<link>/a&e;</link>"), ["/a&e;"]),
    ],
)
def test_entries(body, expected):
    assert hrefs(listed(body)) == expected


def test_a_feed_gives_titles_and_dates():
    item = "<title>&lt;b&gt;Tea&lt;/b&gt; &eacute;</title><link>/a</link><pubDate>17 May 2024 02:00 +0200</pubDate>"
    assert listed(rss(item))[:2] == (Listing.FEED, [Edge(parse("http://a.test/a"), "Tea é", Relation.ENTRY, MAY_17)])


@pytest.mark.parametrize("body", ["", page("rss"), "<svg/>", "See\nhttp://a.test/\nfor more", b"\x1f\x8bjunk"])
def test_other_things_are_no_listings(body):
    assert listed(body) is None


def test_listings_are_bounded():
    many = listed("\n".join(f"http://a.test/{n}" for n in range(MAX_ENTRIES + 5)))
    assert (len(many.edges), many.is_truncated) == (MAX_ENTRIES, True)
    with pytest.raises(ListingTooLarge):
        listed(gzip.compress(b"<urlset>" + b" " * 100_000), most=50_000)


def test_robots_names_sitemaps_outside_any_group():
    body = b"sitemap:/a.xml\rUser-agent: other\nDisallow: /\n  Sitemap : http://a.test/b.xml # new\n# Sitemap: /c"
    assert RobotsRules(body, "silkline").sitemaps == ["/a.xml", "http://a.test/b.xml"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("At http://a.test/x. Or (https://a.test/y?a=1), then", ["http://a.test/x", "https://a.test/y?a=1"]),
        ("(see http://a.test/Mercury_(planet)).", ["http://a.test/Mercury_(planet)"]),
        ("[text](http://a.test/x)and <http://a.test/y>", ["http://a.test/x", "http://a.test/y"]),
        ("见http://a.test/x和http://a.test/北京。", ["http://a.test/x", "http://a.test/%E5%8C%97%E4%BA%AC"]),
        ("“http://a.test/x” 'http://a.test/y'", ["http://a.test/x", "http://a.test/y"]),
        ("http://a.test/{id} http://a.test/<id> http://a.test/lo… http://a.test/lo... http://", []),
    ],
)
def test_urls_in_text(text, expected):
    assert [url.href for url in urls_in_text(text)] == expected


def test_only_urls_in_the_text_of_a_page_count_as_written():
    html = """http://a.test/1<p title="see http://a.test/no">http://a.test/2?a&amp;b and http://a.test/3</p>
        <a href="http://a.test/no"><b>http://a.test/no</b></a><!-- http://a.test/no -->
        <script>/* > http://a.test/no */</script><svg xmlns='http://a.test/no'/>ftp://a.test/no http://a.test/<wbr>4"""
    assert [url.href.removeprefix("http://a.test/") for url in urls_in_html_text(html)] == ["1", "2?a&b", "3", "4"]


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("window.location.href = '/t';", (0, "/t")),
        ('<!--\n location.replace("http:\\/\\/a.test\\/t")\n//-->', (0, "http://a.test/t")),
        ("window.onload = function () { top.location = '/t'; };", (0, "/t")),
        ("setTimeout(() => location.assign('/t'), 9000)", (9, "/t")),
        ("setTimeout(\"location.href='/t'\", 300);", (0, "/t")),
        ("if (small) location = '/m';", None),
        ("function go() { location = '/t' }", None),
        ("location = '/t/' + language", None),
    ],
)
def test_script_redirects(script, expected):
    assert script_redirect(HtmlDocument(HERE, f"<script>{script}</script>")) == expected


def test_a_script_for_old_browsers_is_no_redirect():
    assert script_redirect(HtmlDocument(HERE, "<script nomodule>location = '/old'</script>")) is None


def test_feeds_of_comments_are_left_out():
    links = {"/feed": "Posts", "/comments/feed": "", "/post/feed": "Post » Comments Feed"}
    head = "".join(f'<link rel=alternate type="application/rss+xml" href={k} title="{v}">' for k, v in links.items())
    assert [url.path for url in feed_urls(HtmlDocument(HERE, head))] == ["/feed"]


def test_dates_that_all_move_at_once_say_nothing():
    before = [Edge(parse(f"http://a.test/{n}"), modified=100.0) for n in range(20)]
    assert newly_dated(before, [edge._replace(modified=200.0) for edge in before]) == []
    assert newly_dated(before, [before[0]._replace(modified=200.0), *before[1:]]) == [before[0]._replace(modified=200)]


def test_every_source_leads_to_pages_until_links_from_leaves_it_out(web, project):
    site = web.site({f"/{name}": article(name) for name in ("mapped", "text", "fed", "written", "scripted")})
    feed = '<link rel="alternate" type="application/atom+xml" href="/feed">'
    site.pages |= {
        "/robots.txt": robots(f"Sitemap: {site.url}/index.xml\nSitemap: /list.txt"),
        "/": page("home", f"<p>More is at {site.url}/written.</p>" + link_list("/go"), head=feed),
        "/index.xml": xml(sitemap({f"{site.url}/part.xml.gz": None}, "sitemapindex", "sitemap")),
        "/part.xml.gz": Answer(gzip.compress(sitemap({f"{site.url}/mapped": None}).encode())),
        "/list.txt": robots(f"{site.url}/text\n"),
        "/feed": xml('<feed><entry><link href="/fed"/></entry></feed>'),
        "/go": "<script>location.href = '/scripted'</script>",
    }
    project.write(seeds=[site.url], links_from=[]).crawl()
    assert sorted(site.asked()) == ["/", "/go", "/scripted"]
    assert project.fate(f"{site.url}/feed") == ("rejected", "links_from leaves out feeds")

    project.write(seeds=[site.url]).crawl()
    pages = {url.removeprefix(site.url): line for url, line in project.pages().items()}
    assert set(pages) == {"/", "/mapped", "/text", "/fed", "/written", "/scripted"}
    assert pages["/"]["links"] == [f"{site.url}/go", f"{site.url}/written"]
    assert pages["/mapped"]["depth"] == 2
    assert project.fate(f"{site.url}/index.xml") == ("skipped", "a sitemap index, read for its links")
    assert project.explain(f"{site.url}/feed")["traffic"] == "Freshness-CHK"
    assert len(site.asked()) == len(set(site.asked()))


def test_entries_must_match_some_rule_and_be_in_scope(web, project):
    outside = web.site()
    site = web.site({"/news/1": article("one"), "/shop/1": article("shop")})
    urls = [f"{site.url}/news/1", f"{site.url}/shop/1", f"{outside.url}/news/2"]
    site.pages["/part"] = xml(sitemap(dict.fromkeys(urls)))
    site.pages["/index"] = xml(sitemap({f"{site.url}/part": None, outside.url: None}, "sitemapindex", "sitemap"))
    rules = [{"from": "/sections/", "follow": "/news/"}]
    project.write(seeds=[f"{site.url}/index"], rules=rules, limits={"depth": 1}).crawl()
    assert site.asked() == ["/index", "/part", "/news/1"]
    assert not outside.hits


def test_dates_decide_what_is_too_old_and_what_is_due(web, project):
    site = web.site({f"/{name}": article(name) for name in ("old", "still", "edited")})
    site.pages["/edited"] = article("edited", after=link_list("/old"))
    dates = {"/old": ago(days=100), "/still": ago(days=1), "/edited": ago(days=1)}

    def answer(hit):
        tag = f'"{hash(tuple(dates.values()))}"'
        body = sitemap({site.url + path: at for path, at in dates.items()})
        return Answer(status=304) if hit.headers.get("if-none-match") == tag else xml(body, ETag=tag)

    def crawl():
        site.hits.clear()
        project.crawl()
        return [(hit.path, hit.status) for hit in site.hits if hit.path != "/robots.txt"]

    site.pages["/map"] = answer
    site.pages["/feed"] = xml(rss(f"<link>/still</link><pubDate>{ago(days=900)}</pubDate>"))
    (project.folder / "policy.py").write_text(
        "class Policy:\n    def interval(self, page):\n        return 0 if page.url.endswith('map') else 10**6\n"
    )
    options = {
        "limits": {"max_age": "90d"},
        "recrawl": {"min": "100ms"},
        "plugins": {"revisit_policy": "policy.Policy"},
    }
    project.write(seeds=[f"{site.url}/map", f"{site.url}/feed"], politeness={"connections": 1}, **options)
    assert sorted(crawl()) == [("/edited", 200), ("/feed", 200), ("/map", 200), ("/still", 200)]
    assert project.fate(f"{site.url}/old") == ("rejected", "a sitemap or feed dates it before limits.max_age (90d)")
    assert crawl() == [("/map", 304)]
    time.sleep(1)  # dates are read to the second
    dates |= {"/edited": ago(seconds=0), "/old": ago(seconds=0)}
    assert sorted(crawl()) == [("/edited", 200), ("/map", 200), ("/old", 200)]
