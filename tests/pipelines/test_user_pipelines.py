"""A Scrapy project's own item pipelines, under the focused spider."""

import pytest

from tests.support.local_web import Answer, article, linking, moved, new_address, page, paragraphs, robots, star
from tests.support.product import wait_until
from tests.support.scrapy_project import errors_in

DROPS_PAGE_1 = """
class Picky:
    def process_item(self, item):
        if item["title"] == "/1":
            raise DropItem("unwanted")
        return item
"""
SOON = {"min": "0.01s", "max": "0.01s"}


def test_a_pipeline_gets_each_new_or_changed_page_as_a_dict_and_nothing_else(web, project, scrapy_project):
    site = web.site({"/": linking("/a", "/b", "/gone", "/moved"), "/a": page("a"), "/b": page("b")})
    site.pages |= {"/robots.txt": robots("User-agent: *\nAllow: /"), "/moved": moved("/a")}
    project.write(seeds=[site.url + "/"], recrawl=SOON)
    code = """
        class Watcher:
            def process_item(self, item):
                note(type(item) is dict, item["title"])
                return item
    """
    scrapy_project.write(code, ITEM_PIPELINES={"mine.Watcher": 0}).crawl()
    assert sorted(scrapy_project.notes()) == [[True, "a"], [True, "b"], [True, "links"]]
    site.pages["/b"] = page("b again")
    scrapy_project.crawl()
    assert scrapy_project.notes()[3:] == [[True, "b again"]]


class TestEdits:
    CODE = """
        import datetime, decimal

        class Editor:
            def process_item(self, item):
                fields = {"count": 3, "on": datetime.date(2020, 1, 2), "deep": {"a": [decimal.Decimal("1.5"), "x\\0y"]}}
                text = "\\n".join(line for line in item["text"].split("\\n") if "Advert" not in line)
                return {**item, "title": item["title"].upper(), "text": text, "fields": fields, "url": "x", "more": 1}
    """

    @pytest.fixture
    def site(self, web, project, scrapy_project):
        pages = {f"/{name}": article("story", [*paragraphs("same", 3), f"Advert for {name}."]) for name in "ab"}
        site = web.site({"/": linking(*pages), **pages})
        project.write(seeds=[site.url + "/"], recrawl=SOON)
        scrapy_project.write(self.CODE, ITEM_PIPELINES={"mine.Editor": 300}).crawl()
        return site

    def test_they_are_stored_and_fingerprinted(self, site, project, scrapy_project):
        a, b = (project.pages("--markdown")[f"{site.url}/{name}"] for name in "ab")
        assert (a["title"], a["fields"]) == ("STORY", {"count": 3, "on": "2020-01-02", "deep": {"a": ["1.5", "xy"]}})
        assert "Advert" not in a["text"] + a["markdown"]
        assert {a["duplicate_kind"], b["duplicate_kind"]} == {None, "exact"}
        assert "more" not in a
        assert {(item["more"], item["text_hash"]) for item in scrapy_project.items()} >= {(1, a["text_hash"])}

    def test_they_are_no_change_and_outlive_an_edit_of_the_crawl_file(self, site, project, scrapy_project):
        rules = [{"follow": ".", "fields": {"heading": {"css": "h1"}}}]
        project.write(seeds=[site.url + "/"], recrawl=SOON, rules=rules)
        scrapy_project.crawl()
        stored = project.pages()[site.url + "/a"]
        assert (stored["title"], stored["fields"]["count"], stored["fields"]["heading"]) == ("STORY", 3, "story")
        assert "Advert" not in stored["text"]
        assert (len(scrapy_project.items()), scrapy_project.stats()["silkline/pages/unchanged"]) == (3, 3)


def test_a_dropped_page_is_offered_again_only_when_the_pipelines_change(web, project, scrapy_project):
    site = web.site(star(3) | {"/1": page("/1", '<a href="/behind">on</a>'), "/behind": page("behind")})
    project.write(seeds=[site.url + "/"])
    log = scrapy_project.write(DROPS_PAGE_1, ITEM_PIPELINES={"mine.Picky": 300}).crawl()
    assert project.fate(site.url + "/1") == ("skipped", "the pipeline mine.Picky dropped it: DropItem: unwanted")
    assert site.url + "/behind" in project.pages()
    assert "This is the page called" not in log

    scrapy_project.crawl()
    assert site.asked().count("/1") == 1

    scrapy_project.write(DROPS_PAGE_1.replace('"/1"', '"/9"'), ITEM_PIPELINES={"mine.Picky": 300}).crawl()
    assert len(project.pages()) == 5
    assert sorted(site.asked()) == ["/", "/0", "/1", "/1", "/2", "/behind"]


def test_an_error_costs_that_page_until_the_next_run_and_names_its_cause(web, project, scrapy_project):
    site = web.site(star(5))
    project.write(seeds=[site.url + "/"])
    code = """
        class Broken:
            def process_item(self, item):
                match item["title"]:
                    case "/0": return item["price"]
                    case "/1": return None
                    case "/2": item["fields"]["when"] = object()
                    case "/3": item["text"] = ["a list"]
                return item
    """
    errors = sorted(errors_in(scrapy_project.write(code, ITEM_PIPELINES={"mine.Broken": 300}).crawl()))
    assert errors[0] == f"On {site.url}/0, the pipeline mine.Broken raised KeyError: 'price'"
    for error, cause in zip(errors[1:], ("must return the item", "fields['when']", "a list in `text`"), strict=True):
        assert cause in error
        assert "mine.Broken" in error
    assert project.fate(site.url + "/0") == ("failed", "the pipeline mine.Broken raised KeyError: 'price'")
    assert project.pages().keys() == {site.url + "/", site.url + "/4"}
    scrapy_project.write("").crawl()
    assert len(project.pages()) == 6


def test_a_hundred_errors_in_a_row_stop_the_run_with_status_1(web, project, scrapy_project):
    site = web.site(star(300))
    project.write(seeds=[site.url + "/"])
    code = "class Broken:\n    def process_item(self, item):\n        raise OSError('no database')"
    log = scrapy_project.write(code, ITEM_PIPELINES={"mine.Broken": 300}).crawl(status=1)
    assert "100 pages in a row have failed. On the last, the pipeline mine.Broken raised OSError" in errors_in(log)[-1]
    assert scrapy_project.stats()["finish_reason"] == "failed"
    assert 100 <= len(site.asked()) < 150


def test_a_feed_has_every_page_in_whole_lines_after_a_kill(web, project, scrapy_project):
    site = web.site(star(40, delay=0.02))
    project.write(seeds=[site.url + "/"], politeness={"connections": 1})
    process = scrapy_project.start()
    wait_until(lambda: len(site.hits) > 25)
    process.kill()
    process.wait()
    assert {item["url"] for item in scrapy_project.items()} >= project.pages().keys() != set()
    scrapy_project.crawl()
    assert len({item["url"] for item in scrapy_project.items()}) == 41


def test_a_page_that_a_feed_cannot_write_fails(web, project, scrapy_project):
    site = web.site({"/": page("home")})
    project.write(seeds=[site.url + "/"])
    code = "class Mine:\n    def process_item(self, item):\n        return {**item, 'raw': b'bytes'}"
    scrapy_project.write(code, ITEM_PIPELINES={"mine.Mine": 1}).crawl()
    state, reason = project.fate(site.url + "/")
    assert (state, scrapy_project.items()) == ("failed", [])
    assert reason.startswith("the feed exporter scrapy.exporters.JsonLinesItemExporter raised TypeError")


class TestFilesPipeline:
    CODE = """
        class Attachments:
            def process_item(self, item):
                return {**item, "file_urls": [url for url in item["links"] if url.endswith(".bin")]}
    """
    PIPELINES = {"mine.Attachments": 1, "scrapy.pipelines.files.FilesPipeline": 2}  # noqa: RUF012

    def configure(self, scrapy_project, **settings):
        return scrapy_project.write(self.CODE, ITEM_PIPELINES=self.PIPELINES, FILES_STORE="files", **settings)

    def saved(self, project):
        return sorted(file.read_text() for file in project.folder.glob("files/full/*"))

    def test_its_downloads_keep_each_sites_pace(self, web, project, scrapy_project):
        files = web.site({f"/{n}.bin": f"far {n}" for n in range(3)})
        files.pages["/robots.txt"] = robots("User-agent: *\nCrawl-delay: 0.3")
        site = web.site({f"/{n}.bin": f"near {n}" for n in range(3)})
        site.pages |= {f"/{n}": linking(f"/{n}.bin", f"{files.url}/{n}.bin") for n in range(3)}
        site.pages |= {"/": linking("/0", "/1", "/2", "/old.bin"), "/old.bin": moved("/new.bin"), "/new.bin": "new"}
        project.write(seeds=[site.url + "/"], deny=[r"\.bin"], politeness={"delay": "0.15s", "connections": 1})
        log = self.configure(scrapy_project, MEDIA_ALLOW_REDIRECTS=True).crawl()
        assert self.saved(project) == ["far 0", "far 1", "far 2", "near 0", "near 1", "near 2", "new"]
        assert min(site.rests()) >= 0.15
        assert min(files.rests()) >= 0.3
        assert [hit.path for hit in files.hits].count("/robots.txt") == 1
        assert (len(project.pages()), errors_in(log)) == (4, [])

    def test_its_downloads_obey_robots_and_the_address_guard(self, web, project, scrapy_project):
        private = web.site({"/a.bin": "private"}, address=new_address(allowed=False))
        site = web.site({"/": linking("/no.bin", "/yes.bin", "/hop.bin", private.url + "/a.bin"), "/yes.bin": "yes"})
        site.pages |= {"/robots.txt": robots("User-agent: *\nDisallow: /no"), "/hop.bin": moved("/no.bin")}
        project.write(seeds=[site.url + "/"], deny=[r"\.bin"])
        self.configure(scrapy_project, MEDIA_ALLOW_REDIRECTS=True).crawl()
        assert (self.saved(project), private.hits) == (["yes"], [])
        assert "/no.bin" not in site.asked()

    def test_a_stop_leaves_no_page_without_its_files(self, web, project, scrapy_project):
        site = web.site({f"/{n}.bin": Answer(str(n), delay=0.3) for n in range(5)})
        site.pages["/"] = linking(*site.pages)
        project.write(seeds=[site.url + "/"], deny=[r"\.bin"], politeness={"connections": 1})
        process = self.configure(scrapy_project).start()
        wait_until(lambda: "/0.bin" in site.asked())
        process.terminate()
        assert (process.wait(), project.pages()) == (0, {})
        scrapy_project.crawl()
        assert (self.saved(project), len(project.pages())) == (list("01234"), 1)
