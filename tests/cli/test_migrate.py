"""`silkline migrate`."""

import pytest

from tests.support.local_web import Answer, linking, tree


@pytest.mark.slow
def test_migrate_copies_a_crawl_to_postgresql_without_refetching(web, project, postgres):
    url, site = postgres.new_database(), web.site(tree(30))
    neighbour = web.site({"/": linking("/a", "/b")})  # its links take the first ids
    project.write(name="neighbour", seeds=[neighbour.url + "/"], store={"links": url}).crawl()
    site.pages["/"] = Answer(site.pages["/"], headers={"Set-Cookie": "kept=1"})
    project.write(seeds=[site.url + "/"], stop_after={"pages": 12}).crawl()
    before = project.pages("--html")
    project.write(seeds=[site.url + "/"], store={"links": url})
    assert "silkline migrate" in project.crawl(status=1).stderr
    assert "Copied 12 pages" in project.run("migrate").stderr
    assert "already" in project.run("migrate").stderr
    assert project.pages("--html") == before
    assert project.explain(site.url + "/3")["found_on"] == site.url + "/1"
    project.crawl()
    assert (len(project.pages()), len(site.hits), site.hits[-1].headers["cookie"]) == (30, 31, "kept=1")
