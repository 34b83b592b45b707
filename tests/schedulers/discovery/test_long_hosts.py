"""A URL whose host is longer than DNS allows is no link, wherever it is found. PostgreSQL could not index its site."""

import pytest

from tests.support.local_web import Answer, link_list, moved, page, robots, words

HOST = words("host", 600).replace(" ", ".") + ".test"  # too varied to compress
URL = f"http://{HOST}/"

OWN_REQUESTS = f"""
class Own(FocusedSpider):
    name = "own"

    def parse_page(self, response, page):
        if not page["depth"]:
            yield scrapy.Request("{URL}link")
            yield scrapy.Request("{URL}own", self.never, errback=self.failed)
            yield response.follow("/moved", self.never, errback=self.failed, dont_filter=True)
            yield response.follow("/other", self.never, cookies=[dict(name="a", value="b", domain="{HOST}")])

    def never(self, response):
        pass

    def failed(self, failure):
        note(str(failure.value)[:100])
"""


@pytest.mark.slow
def test_it_costs_no_page_and_no_other_link(web, project, scrapy_project, postgres):
    head = f'<link rel="canonical" href="{URL}"><link rel="alternate" type="application/rss+xml" href="{URL}feed">'
    home = page(
        "home", link_list(URL, "/other", "/moved") + f'<iframe src="{URL}"></iframe><img src="{URL}a.png">', head
    )
    site = web.site({"/other": page("other"), "/listed": page("listed"), "/moved": moved(URL)})
    entries = "".join(f"<url><loc>{url}</loc></url>" for url in (URL, site.url + "/listed"))
    site.pages |= {
        "/": Answer(home, headers={"Set-Cookie": f"a=b; Domain={HOST[-3500:]}"}),
        "/robots.txt": robots(f"Sitemap: {URL}map.xml\nSitemap: /map.xml\n"),
        "/map.xml": Answer(f"<urlset>{entries}</urlset>", headers={"Content-Type": "text/xml"}),
    }
    project.write(seeds=[site.url + "/", site.url + "/map.xml"], store={"links": postgres.new_database()})
    scrapy_project.write(OWN_REQUESTS).crawl("own")
    assert project.pages().keys() == {site.url + path for path in ("/", "/other", "/listed")}
    assert [each["site"] for each in project.status()] == [site.host]
    assert project.fate(site.url + "/moved") == ("failed", "HTTP 302 Found")
    assert ["253 characters" in each for each in scrapy_project.notes()] == [True, True], scrapy_project.notes()


@pytest.mark.parametrize("seed", [URL, HOST])
def test_as_a_seed_it_is_refused_with_the_cause(project, seed):
    assert "over 253 characters" in project.write(seeds=[seed]).run("check", status=2).stderr
