"""`silkline crawl`: its arguments, exit status and hints."""

import pytest

from tests.support.local_web import page, robots, star
from tests.support.product import BIN

SILKLINE = str(BIN / "silkline")


@pytest.mark.parametrize("text", ["seeds: [https://a.test/]\nfolow: x", "seeds: {file: missing.txt}"])
def test_a_wrong_crawl_file_gives_one_line_and_makes_no_store(project, text):
    project.file.write_text(text)
    [line] = project.crawl(status=2).stderr.splitlines()
    assert line.startswith("crawl.yaml:")
    assert list(project.folder.iterdir()) == [project.file]


def test_reading_commands_before_the_first_crawl_make_no_store(project):
    project.write(seeds=["https://a.test/"])
    for verb in ("status", "export"):
        done = project.run(verb)
        assert (done.stdout, "has not been crawled yet" in done.stderr) == ("", True)
    assert list(project.folder.iterdir()) == [project.file]


def test_a_bare_url_saves_its_crawl_file_and_uses_it_again(web, project):
    site = web.site({"/": page("only")})
    for words in ("Saved the crawl file", "Using the crawl file"):
        assert f"{words} {site.host}.yaml" in project.execute(SILKLINE, "crawl", site.url).stderr
    assert site.asked() == ["/"]


def test_a_seed_file_is_read_from_beside_the_crawl_file(web, project):
    site = web.site(star(2))
    (project.folder / "seeds.csv").write_text(f"\ufeffName;URL\r\nOne;{site.host}:{site.port}/1\r\n")
    project.write(seeds={"file": "seeds.csv"})
    project.execute(SILKLINE, "crawl", project.file, cwd="/")
    assert list(project.pages()) == [site.url + "/1"]


def test_no_seed_fetched_is_a_failure(web, project):
    site = web.site({"/robots.txt": robots("User-agent: *\nDisallow: /")})
    done = project.write(seeds=[site.url + "/"]).crawl(status=1)
    assert "robots.txt disallows it" in done.stderr
    assert done.stderr.endswith("No seed could be fetched.\n")


def test_a_seed_that_is_only_waiting_is_no_failure(web, project):
    done = project.write(seeds=[web.site().url + "/"], politeness={"delay": "5m", "connections": 1}).crawl()
    assert "The next link is due in 5m" in done.stderr


def test_rules_that_match_nothing_are_pointed_out(web, project):
    done = project.write(seeds=[web.site(star(3)).url + "/"], rules=[{"follow": "/news/"}]).crawl()
    assert "got no further than its seeds" in done.stderr
    assert "'/news/'" in done.stderr
