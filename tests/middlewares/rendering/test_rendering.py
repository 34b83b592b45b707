import json
import os
import signal
import threading
from types import SimpleNamespace

import psutil
import pytest

from silkline.content.cloaking import is_cloaked
from silkline.content.document import HtmlDocument
from silkline.content.shells import ShellGuess, adds_text, guess_shell, has_scripts
from silkline.middlewares.rendering.installation import find_chromium, remedy
from silkline.middlewares.rendering.render_history import RenderStats, is_worth_rendering
from silkline.middlewares.rendering.settling import FrameActivity, SettleDetector
from silkline.model.readings import Block, Reading
from silkline.model.urls import parse
from silkline.stores.store import Store
from tests.conftest import unavailable
from tests.support.local_web import Answer, article, link_list, moved, new_address, page, paragraphs, robots, tree
from tests.support.product import BIN, wait_until

BEACON = "<script>fetch('/beacon' + location.pathname)</script>"


@pytest.fixture(scope="session")
def browser():
    if steps := remedy():
        unavailable(steps)


def text_of(name):
    return paragraphs(name, 4)[0]


def prose(name):
    return "".join(f"<p>{paragraph}</p>" for paragraph in paragraphs(name, 4))


def shell(script):
    return f'<!doctype html><title>App</title><div id="root"></div><script>{script}</script>'


def draw(html):
    return f"root.innerHTML = {json.dumps(html)};"


def script(code, **headers):
    return Answer(code, headers={"Content-Type": "text/javascript", **headers})


def half_drawn(n, *links):
    more = f"document.querySelector('article').innerHTML += '{prose(f'more {n}')}'"
    html = article(f"half {n}", after=f"{link_list(*links)}<script>{more}</script>")
    return lambda hit: Answer(status=304) if "if-none-match" in hit.headers else Answer(html, headers={"ETag": "1"})


def by_path(project, site):
    return {url.removeprefix(site.url): line for url, line in project.pages().items() if url.startswith(site.url)}


def reading_of(html):
    document = HtmlDocument(parse("http://a.test/"), html)
    return Reading(links=[edge.url for edge in document.edges(nofollow=False)], blocks=document.blocks())


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ('<script src="a.js"></script>', True),
        ("<SCRIPT type=module>go()</SCRIPT>", True),
        ('<body class="a" onload="go()">', True),
        ('<script type="application/ld+json">{}</script>', False),
        ("<p>a script</p>", False),
    ],
)
def test_only_scripts_that_run_count(html, expected):
    assert has_scripts(html.encode()) is expected


@pytest.mark.parametrize(
    ("html", "look"),
    [
        ("<noscript>You need to enable JavaScript to run this app, and a good deal more.</noscript>", ShellGuess.BLANK),
        (f"<div id=app> </div><footer>{text_of('legal')}</footer>", ShellGuess.BLANK),
        (link_list(*"abcdefgh") + "<div id=list></div>", ShellGuess.SPARSE),
        (f"<main><p>{text_of('intro')}</p><p>Loading…</p></main>", ShellGuess.SPARSE),
        (article("long", after='<div id="root"></div>'), ShellGuess.SPARSE),
        (f'<div id="root">{prose("drawn on the server")}</div>', ShellGuess.FULL),
        (link_list(*(f"/stories/number-{n}" for n in range(40))), ShellGuess.FULL),
    ],
    ids=range(7),
)
def test_the_look_of_a_page(html, look):
    assert guess_shell(html.encode(), reading_of(html)) is look


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda html: html + prose("more"), True),
        (lambda html: html + f"<p>{'港务办公室每天七点开门，船只在黎明前离开码头。' * 9}</p>", True),
        (lambda html: html + "<p>Now 12:30, with 41 readers online</p>", False),
        (lambda html: html.replace("</p>", " ¶ Copy</p>"), False),
    ],
)
def test_what_counts_as_added_text(change, expected):
    assert adds_text(reading_of(prose("a")), reading_of(change(prose("a")))) is expected


def test_a_field_that_only_rendering_fills_is_a_gain():
    assert adds_text(Reading(blocks=[], fields={"price": None}), Reading(blocks=[], fields={"price": "9"}))


def test_rendering_goes_on_while_it_adds_something():
    def renderings_in_vain(look, pattern):
        count = 0
        while is_worth_rendering(look, pattern, RenderStats()):
            pattern.add_result(False, 1.0)
            count += 1
        return count

    assert [renderings_in_vain(look, RenderStats()) for look in ShellGuess] == [8, 2, 0]
    assert [renderings_in_vain(ShellGuess.FULL, RenderStats(gains, at=1.0)) for gains in (1, 50)] == [3, 10]
    assert is_worth_rendering(ShellGuess.FULL, RenderStats(), site=RenderStats(gains=1, at=1.0))
    assert is_worth_rendering(ShellGuess.BLANK, RenderStats(), site=RenderStats(misses=99, at=1.0))
    assert [RenderStats(misses=2, at=1.0).gap(10, 1000, now) for now in (2.0, 1e6)] == [300, 3]


@pytest.mark.parametrize(
    ("progress", "seconds"),
    [
        (lambda t: FrameActivity(True, 9, 900, timer=60), 0.3),
        (lambda t: FrameActivity(True, 9, 0, timer=60), 1),
        (lambda t: FrameActivity(True, 9, 900, timer=0.1), 2),  # a timer that goes on for ever
        (lambda t: FrameActivity(True, 9, 40, timer=5 - t if t < 5 else 60), 5),
        (lambda t: FrameActivity(True, int(10 * t), 900, timer=60), 10),  # an animation
        (lambda t: FrameActivity(True, 9, 900, timer=60, requests=1), 10),  # a long poll
        (lambda t: FrameActivity(True, 9, 900 * (t > 25), timer=60, requests=t < 25), 25),  # a slow answer
        (lambda t: FrameActivity(False, 9, 900, timer=60), 10),  # a script that never arrives
    ],
)
def test_how_long_a_page_is_waited_for(progress, seconds):
    settling = SettleDetector()
    ended = next(n / 10 for n in range(600) if settling.has_settled([progress(n / 10)], 0, 100 + n / 10))
    assert ended == pytest.approx(seconds, abs=0.25)


def test_text_is_withheld_only_if_most_of_it_is_missing():
    lines = paragraphs("given", 4)
    given = Reading(blocks=[Block(line) for line in lines])
    assert is_cloaked(given, " ".join([lines[0], *paragraphs("other", 4)]))
    assert not is_cloaked(given, " ".join([*paragraphs("more", 40), *reversed(lines[1:])]).upper())


def test_what_is_learnt_is_stored_and_pages_without_a_browser_are_counted_by_run(database):
    store = Store.open(database, "crawl")
    with store.write() as transaction:
        transaction.renderings.save(-7, {ShellGuess.FULL: (1, 2, 3.0)})
        for run in (1.5, 2.5, 2.5):
            transaction.renderings.add_unrendered(run, "Install it.")
    with store.read() as transaction:
        assert RenderStats(*transaction.renderings.history(-7)[ShellGuess.FULL]) == RenderStats(1, 2, 3.0)
        assert [transaction.renderings.unrendered(run) for run in (2.5, 3.5)] == [(2, "Install it."), (0, "")]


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


@pytest.fixture(scope="module")
def crawled(module_web, module_project, browser):
    """One crawl, with `render: auto`, of JavaScript apps, static pages and a page that hangs."""
    web, project = module_web, module_project
    private = web.site({"/": page("private")}, address=new_address(allowed=False))
    other = web.site({"/robots.txt": robots("User-agent: *\nDisallow: /no"), "/closed": "a secret"})
    other.pages["/open"] = Answer(prose("open"), headers={"Access-Control-Allow-Origin": "*"})
    hung = web.site({"/": shell("onload = () => setTimeout(() => { while (true); })")})
    manual = web.site({f"/{n or ''}": article(f"manual {n}", after=link_list(f"/{n + 1}") + BEACON) for n in range(20)})
    news = web.site({f"/half/{n}": half_drawn(n, f"/half/{min(n + 1, 3)}") for n in range(4)})
    asks = [f"{private.url}/", f"{other.url}/no", f"{other.url}/open", f"{other.url}/closed", "/no", "/denied", "/big"]
    asks += ["/to-private", "/to-closed"]
    apps = {
        "/late": '<div id="root"></div><script src="/app.js"></script>',
        "/timer": shell(f"setTimeout(() => {{ {draw(prose('timer'))} }}, 1200)"),
        "/leaves": shell("setTimeout(() => location.replace(['', 'landed'].join('/')), 800)"),
        "/leaves-scope": shell(f"setTimeout(() => location.assign(['{private.url}', ''].join('/')))"),
        "/shadow": shell(
            f"{draw(prose('slotted'))} root.attachShadow({{mode: 'open'}}).innerHTML = '{prose('shadow')}<slot>'"
        ),
        "/frames": shell(draw(f'<iframe src="/to-frame"></iframe><iframe src="{private.url}/"></iframe>')),
        "/gbk": Answer(
            shell("root.innerText = '港务办公室每天七点开门'").encode("gbk"), headers={"Content-Type": "text/html"}
        ),
        "/cookies": shell("root.innerText = 'Scripts see ' + document.cookie; document.cookie = 'made=3'; fetch('/c')"),
        "/token": shell("root.innerText = 'The token is ' + localStorage.token"),
        "/gate": lambda hit: (
            article("gate")
            if "passed=1" in hit.headers["cookie"]
            else shell("document.cookie = 'passed=1'; location.reload()")
        ),
        "/flaky": shell("fetch('/flaky.json').then(r => r.ok && r.text()).then(t => { if (t) root.innerHTML = t })"),
        "/asks": shell(
            f"{draw(prose('asks') + '<img src=/i.png><video src=/v.mp4 autoplay></video>')}"
            f"for (const url of {json.dumps(asks)}) fetch(url).then(r => r.text()).then(t => root.innerHTML += t);"
            f"new WebSocket('ws{private.url[4:]}/'); open('{private.url}/'); fetch('/item', {{method: 'DELETE'}});"
            f"new Worker(URL.createObjectURL(new Blob([`fetch('{private.url}/')`])));"
        ),
    }
    cookies = {"Set-Cookie": ["session=1; httponly", "theme=2"]}
    site = web.site(
        {
            **apps,
            "/robots.txt": robots("User-agent: *\nDisallow: /no"),
            "/": Answer(article("home", after=link_list(*apps)), headers=cookies),
            "/app.js": script(
                "fetch('/api', {method: 'POST', body: 'q'}).then(r => r.text()).then(t => root.innerHTML = t)"
            ),
            "/api": lambda hit: Answer(prose(hit.body.decode()) + link_list("/made"), delay=0.6),
            "/made": article("made"),
            "/landed": article("landed"),
            "/to-frame": moved("/in/frame"),
            "/in/frame": shell(draw(prose("frame") + link_list("sibling"))),
            "/flaky.json": lambda hit: prose("flaky") if site.asked().count(hit.path) > 1 else Answer(status=500),
            "/to-private": moved(f"{private.url}/"),
            "/to-closed": moved(f"{other.url}/closed"),
            "/big": "enormous " * 20_000,
        }
    )
    origins = [{"origin": each.url, "localStorage": [{"name": "token", "value": each.host}]} for each in (other, site)]
    (project.folder / "state.json").write_text(json.dumps({"cookies": [], "origins": origins}))
    project.write(
        seeds=[site.url, hung.url, manual.url, f"{news.url}/half/0"],
        deny="/denied",
        limits={"body": "100KB"},
        network={"headers": {"Authorization": "Bearer secret"}},
        sites={hung.host: {"network": {"timeout": "2s"}}, site.host: {"login": {"browser_state": "state.json"}}},
    ).crawl()
    sites = {"site": site, "private": private, "other": other, "hung": hung, "manual": manual, "news": news}
    return SimpleNamespace(project=project, **sites)


@pytest.fixture(scope="module")
def pages(crawled):
    return by_path(crawled.project, crawled.site)


@pytest.mark.parametrize(
    ("path", "name"),
    [
        pytest.param("/late", "q", id="from a slow POST"),
        pytest.param("/made", "made", id="behind a link that a script added"),
        pytest.param("/timer", "timer", id="from a timer"),
        pytest.param("/landed", "landed", id="behind a script redirect"),
        pytest.param("/frames", "frame", id="in a frame"),
        pytest.param("/shadow", "shadow", id="in a shadow root"),
        pytest.param("/shadow", "slotted", id="in a slot"),
        pytest.param("/flaky", "flaky", id="from a request that fails once"),
        pytest.param("/gate", "gate", id="behind a cookie that a script sets"),
    ],
)
def test_rendered_text_is_stored(pages, path, name):
    assert text_of(name) in pages[path]["text"]


def test_scripts_get_the_saved_local_storage_of_their_own_origin(crawled, pages):
    site = crawled.site
    assert pages["/token"]["text"] == f"The token is {site.host}"


def test_the_browser_uses_the_detected_encoding(pages):
    assert pages["/gbk"]["text"] == "港务办公室每天七点开门"


def test_a_frames_links_resolve_against_its_own_url(crawled, pages):
    site = crawled.site
    assert pages["/frames"]["links"][0] == f"{site.url}/in/sibling"


def test_navigation_by_a_script_is_a_redirect(crawled):
    project, site = crawled.project, crawled.site
    assert project.fate(site.url + "/leaves") == ("redirected", f"a script to {site.url}/landed")


def test_a_shell_is_rendered_without_a_second_download(crawled):
    project, site = crawled.project, crawled.site
    assert project.explain(site.url + "/late")["rendered_because"] == "it looks like an empty shell"
    assert site.asked().count("/late") == 1


def test_a_page_whose_scripts_hang_fails(crawled):
    project, hung = crawled.project, crawled.hung
    assert project.fate(hung.url) == ("failed", "could not be rendered: its scripts hung for 2s (network.timeout)")


def test_scripts_read_only_what_cors_and_the_size_limit_allow(pages):
    assert text_of("open") in pages["/asks"]["text"]
    assert not any(word in pages["/asks"]["text"] for word in ("secret", "enormous"))


def test_the_browser_reaches_no_private_address(crawled):
    assert not crawled.private.hits


def test_disallowed_denied_media_and_delete_requests_are_not_sent(crawled):
    site, other = crawled.site, crawled.other
    assert not {"/no", "/denied", "/i.png", "/v.mp4", "/item"} & {*site.asked(), *other.asked()}


def test_another_site_gets_no_credentials(crawled):
    assert not any({"authorization", "cookie"} & set(hit.headers) for hit in crawled.other.hits)


def test_the_browser_sends_the_crawls_user_agent(crawled):
    site, other = crawled.site, crawled.other
    assert all(hit.headers["user-agent"].startswith("silkline/") for hit in site.hits + other.hits)


def test_the_pages_own_site_gets_its_credentials_and_cookies(crawled):
    site = crawled.site
    own = next(hit for hit in site.hits if hit.path == "/c")
    assert own.headers["authorization"] == "Bearer secret"
    assert set(own.headers["cookie"].split("; ")) >= {"session=1", "theme=2", "made=3"}


def test_scripts_see_no_http_only_cookie(pages):
    assert "theme=2" in pages["/cookies"]["text"]
    assert "session" not in pages["/cookies"]["text"]


def test_a_static_site_is_sampled_at_most_once(crawled):
    project, manual = crawled.project, crawled.manual
    samples = [path for path in manual.asked() if path.startswith("/beacon")]
    assert len(samples) <= 1
    assert "/beacon/" not in samples
    assert not any(line["details"] for line in by_path(project, manual).values())


def test_a_sample_that_gains_text_gets_its_whole_pattern_rendered(crawled):
    project, news = crawled.project, crawled.news
    pages = by_path(project, news)  # its third page was a sample, and the two before it were fetched again
    assert all(text_of(f"more {n}") in pages[f"/half/{n}"]["text"] for n in range(4))
    assert "sample" in pages["/half/2"]["details"]["rendered_because"]


@pytest.mark.slow
def test_edits_apply_at_the_next_visit_and_cloaking_is_labelled(web, project, browser):
    def for_browsers(answer):
        return lambda hit: answer if "Chrome" in hit.headers["user-agent"] else article(hit.path)

    site = web.site({"/half/0": half_drawn(0)})
    others = {
        "/cloaked": for_browsers(article("casino")),
        "/sneaky": for_browsers(moved(f"http://{new_address()}/")),
        "/refuses": for_browsers(Answer(status=403)),
        "/random": lambda hit: article(f"random {len(site.hits)}"),
    }
    site.pages |= {"/": link_list("/half/0", *others), **others}
    options = {"seeds": [site.url], "recrawl": {"min": "100ms", "max": "100ms"}, "politeness": {"connections": 1}}
    project.write(render="never", **options).crawl()
    assert not any(line["details"] for line in project.pages().values())

    project.write(**options, cloaking="100%", rules=[{"follow": "/half/", "render": "always"}, {"follow": "."}]).crawl()
    pages = by_path(project, site)
    assert text_of("more 0") in pages["/half/0"]["text"]
    assert {path for path, line in pages.items() if "cloaking" in line["labels"]} == {"/cloaked", "/sneaky"}
    assert all("silkline/" in hit.headers["user-agent"] for hit in site.hits)

    asked = len(site.hits)
    project.write(seeds=[site.url], dedup={"stages": []}, recrawl={"min": "1h"}).crawl()  # reads the stored pages again
    assert len(site.hits) == asked
    explanation = project.explain(site.url + "/cloaked")
    assert (explanation["labels"], explanation["cloaking"]) == (["cloaking"], "a browser is not shown 100% of its text")


@pytest.mark.slow
def test_pages_outlive_their_browser_and_its_driver_and_a_stop_is_clean(web, project, browser):
    released = threading.Event()

    def waits(hit):
        released.wait(60)
        return prose(hit.path)

    def family():
        return psutil.Process(crawl.pid).children(recursive=True)

    loads = "fetch('/data' + location.pathname).then(r => r.text()).then(t => root.innerHTML = t + '{}')"
    site = web.site({f"/{n}": shell(loads.format(f"<a href={n + 1}>Next</a>")) for n in range(3)})
    site.otherwise = lambda hit: waits(hit) if hit.path.startswith("/data") else Answer(status=404)
    plain = web.site(tree(1000))
    project.write(seeds=[f"{site.url}/0", plain.url], sites={plain.host: {"politeness": {"delay": "1s"}}})
    crawl, seen = project.start("--capacity", "1"), set()
    wait_until(lambda: "/data/0" in site.asked())
    enough = len(plain.hits) + 1
    wait_until(lambda: len(plain.hits) >= enough, 20)  # a page in the browser does not use up the capacity
    for n, victim in enumerate(["--remote-debugging-pipe", "run-driver"]):
        wait_until(lambda: f"/data/{n}" in site.asked())  # noqa: B023
        seen.update(family())
        next(each for each in family() if victim in " ".join(each.cmdline())).kill()
        site.pages[f"/data/{n}"] = prose(f"/data/{n}")
    wait_until(lambda: "/data/2" in site.asked())
    seen.update(family())
    os.killpg(crawl.pid, signal.SIGINT)
    crawl.wait(30)
    released.set()
    assert [line["text"].split("\n")[0] for line in by_path(project, site).values()] == [
        text_of(f"/data/{n}") for n in (0, 1)
    ]
    assert project.fate(f"{site.url}/2")[0] == "queued"
    assert "Traceback" not in project.log()
    wait_until(lambda: not any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in seen), 10)
