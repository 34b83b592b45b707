"""`scrapy list`, and the first crawl, in a project fresh from `scrapy startproject`."""

from tests.support.local_web import page
from tests.support.product import BIN

SPIDER = """
from silkline.spiders.focused import FocusedSpider

class Prices(FocusedSpider):
    name = "prices"
"""


def test_focused_is_listed_only_with_the_add_on_and_runs_without_a_warning(web, project):
    def scrapy(*arguments):
        done = project.execute(BIN / "scrapy", *arguments)
        return done.stdout.split(), done.stderr

    assert "not available from this location" in project.execute(BIN / "scrapy", "list", status=2).stdout
    scrapy("startproject", "shop", ".")
    (project.folder / "shop/spiders/prices.py").write_text(SPIDER)
    assert scrapy("list") == (["prices"], "")
    with (project.folder / "shop/settings.py").open("a") as settings:
        settings.write('ADDONS = {"silkline.addons.FocusedCrawl": 0}\n')
    assert scrapy("list") == (["focused", "prices"], "")

    site = web.site({"/": page("home")})
    project.file.write_text(f"seeds: [{site.url}/]")
    assert scrapy("crawl", "focused", "-a", "config=crawl.yaml", "-L", "WARNING") == ([], "")
    assert len(project.pages()) == 1
