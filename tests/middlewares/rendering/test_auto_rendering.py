"""What `render: auto` renders, and the rules that the browser's requests keep."""

import json
from types import SimpleNamespace

import pytest

from tests.support.local_web import Answer, article, link_list, moved, new_address, page, robots
from tests.support.script_pages import BEACON, by_path, half_drawn, prose, shell, text_of

pytestmark = pytest.mark.slow


def draw(html):
    return f"root.innerHTML = {json.dumps(html)};"


def script(code, **headers):
    return Answer(code, headers={"Content-Type": "text/javascript", **headers})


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
