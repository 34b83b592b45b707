"""`silkline serve`, used through a browser."""

import re
import shutil
import signal
import threading
from contextlib import closing

import pytest

from silkline.cli.serve import serve_dashboard
from silkline.errors import SilklineError
from tests.conftest import unavailable
from tests.support.dashboard_client import Dashboard
from tests.support.local_web import Answer, article, linking, page, paragraphs
from tests.support.product import wait_until
from tests.web.crawls import AS_TEXT, MARKUP, TOKEN, A


def test_a_port_that_is_taken_is_named(project):
    with Dashboard(project.write(seeds=[A]).file) as first, pytest.raises(SilklineError, match="is in use"):
        serve_dashboard(project.file, host="127.0.0.1", port=first.port)


@pytest.fixture
def browser():
    from playwright.sync_api import sync_playwright

    executable = shutil.which("chromium") or unavailable("Chromium is not installed")
    flags = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.*"]
    with (
        sync_playwright() as playwright,
        closing(playwright.chromium.launch(executable_path=executable, args=flags)) as browser,
    ):
        yield browser


@pytest.mark.slow
def test_a_person_watches_a_crawl_searches_it_and_labels_a_page(web, project, browser):
    from playwright.sync_api import expect

    expect.set_options(timeout=60_000)
    may_end = threading.Event()
    story = article(f"Oysters {AS_TEXT}", [*paragraphs("story", 3), f"Back on the reef. {AS_TEXT} {'w' * 300}"])
    site = web.site({"/": linking("/story", "/slow", "/dead"), "/story": story})
    site.pages["/slow"] = lambda hit: Answer(page("slow"), status=200 if may_end.wait(100) else 500)
    project.write(seeds=[site.url + "/"], topic={"keywords": ["oysters"]}, deny=["/ads/"])
    project.env["SILKLINE_TOKEN"] = TOKEN
    server = project.start(command=project.command("serve", "--port", "0"))
    wait_until(lambda: "password" in project.log())
    url = re.search(r"http://127.0.0.1:\d+", project.log())[0]

    login, alarms, asked = {"username": "me", "password": TOKEN, "origin": url}, [], set()
    tab = browser.new_page(http_credentials=login, viewport={"width": 360, "height": 700})
    tab.on("dialog", alarms.append)
    tab.on("pageerror", alarms.append)
    tab.on("console", lambda message: "Content Security Policy" in message.text and alarms.append(message.text))
    tab.on("request", lambda request: asked.add("/".join(request.url.split("/")[:3])))

    def fits():
        return tab.evaluate("document.documentElement.scrollWidth <= innerWidth")

    tab.goto(url)
    expect(tab.locator("#heading")).to_contain_text("Not crawled yet")
    crawl = project.start()
    expect(tab.locator("#workers")).to_contain_text(f":{crawl.pid}")
    expect(tab.locator("#latest")).to_contain_text(MARKUP)
    expect(tab.locator("#sites")).to_contain_text("1 request under way")
    may_end.set()
    expect(tab.locator("#heading")).to_contain_text("Not running")
    expect(tab.locator("#reasons")).to_contain_text("HTTP 404")
    expect(tab.locator("#charts svg")).to_have_count(4)
    assert fits()

    tab.get_by_role("link", name="Search").click()
    tab.get_by_label("Query").fill("reef")
    tab.keyboard.press("Enter")
    expect(tab.locator("mark")).to_have_text("reef")
    assert (fits(), asked) == (True, {url})
    tab.locator(".hits h2 a").click()
    expect(tab).to_have_url(site.url + "/story")
    assert not {"referer", "authorization"} & [hit for hit in site.hits if hit.path == "/story"][-1].headers.keys()
    tab.goto(f"{url}/url?url={site.url}/story")
    expect(tab.locator("#text")).to_contain_text(MARKUP)
    expect(tab.locator("#explanation")).to_contain_text(re.compile(r"clicks\s+1"))
    assert (fits(), alarms) == (True, [])

    plain = browser.new_page(http_credentials=login, java_script_enabled=False)
    plain.goto(tab.url)
    plain.get_by_role("button", name="Irrelevant").click()
    expect(plain.get_by_role("button", pressed=True)).to_have_text("Irrelevant")
    expect(plain.locator(".byline")).to_contain_text("off topic")
    plain.get_by_role("link", name="Try the rules on it").click()
    plain.get_by_label("The link's URL").fill(site.url + "/ads/1")
    plain.get_by_role("button", name="Try").click()
    expect(plain.locator("#verdict")).to_have_text("Rejected: deny matches '/ads/'")

    tab.goto(url)
    server.send_signal(signal.SIGINT)
    assert server.wait(20) == 0
    expect(tab.locator("#offline")).to_be_visible()
    assert "Traceback" not in project.log()
