"""Parsing sitemaps and feeds."""

import gzip
from datetime import UTC, datetime

import pytest

from silkline.content.listings import MAX_ENTRIES, ListingTooLarge, read_listing
from silkline.model.links import Edge, Listing, Relation
from silkline.model.urls import parse
from tests.support.listings import rss, sitemap
from tests.support.local_web import page

HERE = parse("http://a.test/dir/list")
MAY_17 = datetime(2024, 5, 17, tzinfo=UTC).timestamp()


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
def test_entry_urls_are_read_from_each_format(body, expected):
    assert hrefs(listed(body)) == expected


def test_a_feed_gives_titles_and_dates():
    item = "<title>&lt;b&gt;Tea&lt;/b&gt; &eacute;</title><link>/a</link><pubDate>17 May 2024 02:00 +0200</pubDate>"
    assert listed(rss(item))[:2] == (Listing.FEED, [Edge(parse("http://a.test/a"), "Tea é", Relation.ENTRY, MAY_17)])


@pytest.mark.parametrize("body", ["", page("rss"), "<svg/>", "See\nhttp://a.test/\nfor more", b"\x1f\x8bjunk"])
def test_other_content_is_not_a_sitemap_or_feed(body):
    assert listed(body) is None


def test_listings_are_bounded():
    many = listed("\n".join(f"http://a.test/{n}" for n in range(MAX_ENTRIES + 5)))
    assert (len(many.edges), many.is_truncated) == (MAX_ENTRIES, True)
    with pytest.raises(ListingTooLarge):
        listed(gzip.compress(b"<urlset>" + b" " * 100_000), most=50_000)
