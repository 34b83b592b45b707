"""Crawls that find links in sitemaps, feeds, text and scripts."""

import gzip

from tests.support.listings import sitemap, xml
from tests.support.local_web import Answer, article, link_list, page, robots


def test_links_from_chooses_the_sources_of_links(web, project):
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
