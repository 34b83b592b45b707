"""Finding Chromium, and crawling without it."""

import pytest

from silkline.middlewares.rendering.installation import find_chromium
from tests.support.local_web import Answer, article, link_list
from tests.support.product import BIN
from tests.support.script_pages import BEACON, prose, shell, text_of


def test_a_browser_that_playwright_has_fetched_is_found(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(tmp_path))
    assert find_chromium() is None
    (program := tmp_path / "chromium-1200/chrome-linux64/chrome").parent.mkdir(parents=True)
    program.touch()
    assert find_chromium() == str(program)


def test_without_a_browser_auto_goes_on_and_always_is_refused(web, project):
    site = web.site({"/": article("home", after=link_list("/a", "/b") + BEACON), "/a": shell("1"), "/b": shell("2")})
    project.env |= {"PATH": str(BIN), "PLAYWRIGHT_BROWSERS_PATH": str(project.folder)}
    project.write(seeds=[site.url], rules=[{"follow": "/a", "render": "always"}])
    for verb in ("check", "crawl"):
        assert '"render: always" needs a browser. Install Chromium' in project.run(verb, status=2).stderr
    assert not site.hits
    said = project.write(seeds=[site.url]).crawl().stderr
    assert said.count("a browser") == 1
    assert "2 pages seemed to need a browser. Install Chromium" in said
    assert "there is none" in project.explain(site.url + "/a")["unrendered_because"]


@pytest.mark.slow
def test_a_shell_waits_for_a_browser_and_keeps_its_text_when_its_data_is_refused(web, project, browser):
    load = "fetch('/data').then(r => r.text()).then(t => document.getElementById('root').innerHTML = t)"
    site = web.site({"/": shell(load), "/data": prose("members")})
    login = {site.host: {"login": {"headers": {"X-Key": "1"}}}}
    without = project.env | {"PATH": str(BIN), "PLAYWRIGHT_BROWSERS_PATH": str(project.folder)}
    assert "1 of low quality" in project.write(seeds=[site.url], sites=login).crawl(env=without).stderr
    assert "low quality" not in project.crawl().stderr
    project.write(seeds=[site.url], sites=login, recrawl={"min": "1ms", "max": "1ms"})
    for status, reason in ((403, "it stayed empty without"), (401, "its login has expired")):
        site.pages["/data"] = Answer("<p>Sorry, no.</p>", status)
        project.crawl()
        assert reason in project.explain(site.url + "/")["reason"]
    assert text_of("members") in project.pages()[site.url + "/"]["text"]
