"""The focused spider with components that others wrote: spidermon, a user-agent middleware and ImagesPipeline."""

import io
import re

from PIL import Image

from tests.support.local_web import Answer, linking, moved, page, robots, star

SPIDERMON = {
    "EXTENSIONS": {"mine.StatsFile": 0, "spidermon.contrib.scrapy.extensions.Spidermon": 500},
    "SPIDERMON_ENABLED": True,
    "SPIDERMON_SPIDER_CLOSE_MONITORS": ["spidermon.contrib.scrapy.monitors.SpiderCloseMonitorSuite"],
    "SPIDERMON_MIN_ITEMS": 5,
    "SPIDERMON_MIN_SUCCESSFUL_REQUESTS": 5,
    "SPIDERMON_MAX_ERRORS": 0,
    "SPIDERMON_MAX_WARNINGS": 0,
    "SPIDERMON_MAX_DOWNLOADER_EXCEPTIONS": 0,
    "SPIDERMON_MAX_ITEM_VALIDATION_ERRORS": 0,
    "SPIDERMON_UNWANTED_HTTP_CODES": {403: 0},
    "SPIDERMON_ADD_FIELD_COVERAGE": True,
    "SPIDERMON_DICT_FIELDS_COVERAGE_LEVELS": 0,
    "SPIDERMON_FIELD_COVERAGE_RULES": {"dict/title": 1.0},
}


def monitors(log, verdict):
    return set(re.findall(rf"\[Spidermon\] (.+) [Mm]onitor/.*\.\.\. {verdict}", log))


def test_spidermon_passes_a_good_run(web, project, scrapy_project):
    archive = Answer(b"PK", headers={"Content-Type": "application/zip"})
    site = web.site(star(4) | {"/": linking("/0", "/1", "/2", "/old", "/a"), "/old": moved("/3"), "/a": archive})
    project.write(seeds=[site.url + "/"])
    log = scrapy_project.write("", **SPIDERMON).crawl()
    assert monitors(log, "(?:FAIL|ERROR)") == set()
    assert monitors(log, "OK") >= {"Extracted Items", "Field Coverage", "Finish Reason", "Successful Requests"}
    assert not [name for name in scrapy_project.stats() if site.url in name]  # no stat for each key of `anchors`


def test_spidermon_fails_a_broken_run(web, project, scrapy_project):
    site = web.site(star(4) | {"/0": Answer(status=403)})
    project.write(seeds=[site.url + "/"])
    code = """
        class Broken:
            def process_item(self, item):
                return item["price"] if item["title"] == "/2" else item
    """
    log = scrapy_project.write(code, **SPIDERMON, ITEM_PIPELINES={"mine.Broken": 300}).crawl()
    assert monitors(log, "FAIL") == {"Error Count", "Extracted Items", "Successful Requests", "Unwanted HTTP codes"}


def test_images_are_downloaded_within_robots_rules_and_with_rotating_user_agents(web, project, scrapy_project):
    Image.new("RGB", (40, 30), "teal").save(png := io.BytesIO(), "PNG")
    image = Answer(png.getvalue(), headers={"Content-Type": "image/png"})
    home = page("home", '<img src="/a.png"><img src="/private/b.png"><a href="/0">next</a>')
    rules = robots("User-agent: silkline\nDisallow: /private/")
    site = web.site({"/": home, "/0": page("next"), "/a.png": image, "/private/b.png": image, "/robots.txt": rules})
    project.write(seeds=[site.url + "/"])
    code = """
        class Pictures(FocusedSpider):
            name = "pictures"

            def parse_page(self, response, page):
                page["image_urls"] = [response.urljoin(src) for src in response.css("img::attr(src)").getall()]

        class KeepPaths:
            def process_item(self, item):
                item["fields"]["images"] = [image["path"] for image in item["images"]]
                return item
    """
    scrapy_project.write(
        code,
        ITEM_PIPELINES={"scrapy.pipelines.images.ImagesPipeline": 1, "mine.KeepPaths": 2},
        IMAGES_STORE="images",
        DOWNLOADER_MIDDLEWARES={
            "scrapy.downloadermiddlewares.useragent.UserAgentMiddleware": None,
            "scrapy_ua_rotator.middleware.RandomUserAgentMiddleware": 400,
        },
        USERAGENT_PROVIDERS=["scrapy_ua_rotator.providers.FakerProvider"],  # it needs no network
    ).crawl("pictures")

    assert sorted(site.asked()) == ["/", "/0", "/a.png"]
    [path] = project.pages()[site.url + "/"]["fields"]["images"]
    with Image.open(project.folder / "images" / path) as stored:
        assert stored.size == (40, 30)
    user_agents = {hit.headers["user-agent"] for hit in site.hits}
    assert len(user_agents) > 1
    assert all(name.startswith(("Mozilla/", "Opera/")) for name in user_agents)
