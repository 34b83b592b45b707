"""Frames are fetched and stitched into their page."""

import pytest

from silkline.content.frames import MAX_FRAME_DEPTH, MAX_FRAMES
from tests.support.local_web import Answer, article, link_list, moved, new_address, page, paragraphs, robots


def frame(src, more=""):
    return f'<iframe src="{src}" {more}></iframe>'


def holder(*frames):
    return f"<title>Report</title><main><h1>Report</h1>{''.join(frames)}</main>"


def text_of(name):
    return paragraphs(name, 4)[0]


def crawl(project, *sites, **options):
    project.write(seeds=[site.url for site in sites], render="never", **options).crawl()
    return project.pages()


def test_frames_become_part_of_their_page_and_keep_their_links(web, project):
    site = web.site(
        {
            "/": link_list("/old", "/new", "/inline"),
            "/old": '<title>Old</title><frameset><frame src="/a/menu"><frameset><frame src="/a/main"></frameset>',
            "/a/menu": link_list("inner"),
            "/a/main": Answer(
                f"<meta charset=gbk><p>港务办公室每天七点开门。</p>{article('main')}".encode("gbk"),
                headers={"Content-Type": "text/html"},
            ),
            "/a/inner": page("inner"),
            "/new": holder(frame("/moved")),
            "/moved": moved("/b/outer"),
            "/b/outer": f"<p>{text_of('outer')}</p>{frame('deep')}",
            "/b/deep": f"<p>{text_of('deep')}</p>",
            "/inline": holder(f'<iframe srcdoc="<p>{text_of("inline")}</p>"></iframe>'),
        }
    )
    pages = {url.removeprefix(site.url): line for url, line in crawl(project, site).items()}
    assert set(pages) == {"/", "/old", "/new", "/inline", "/a/inner"}
    assert (pages["/old"]["title"], pages["/old"]["links"]) == ("Old", [f"{site.url}/a/inner"])
    assert text_of("main") in pages["/old"]["text"]
    assert "港务办公室" in project.pages("--html")[f"{site.url}/old"]["html"]
    assert f"{text_of('outer')}\n{text_of('deep')}" in pages["/new"]["text"]
    assert pages["/new"]["details"] == {"frames": [f"{site.url}/b/outer", f"{site.url}/b/deep"]}
    assert text_of("inline") in pages["/inline"]["text"]


def test_frames_obey_scope_robots_deny_and_the_address_guard(web, project):
    outside = web.site({"/": article("outside")})
    private = web.site({"/": article("private")}, address=new_address(allowed=False))
    other = web.site({"/robots.txt": robots("User-agent: *\nDisallow: /no"), "/yes": article("yes")})
    left_out = ("/no", "/denied", "/noindex", "/away", "/missing", f"{outside.url}/", f"{private.url}/")
    frames = [*map(frame, (*left_out, f"{other.url}/no", f"{other.url}/yes")), frame("/pixel", "width=1 height=1")]
    site = web.site(
        {
            "/robots.txt": robots("User-agent: *\nDisallow: /no$"),
            "/": Answer(holder(*frames), headers={"Set-Cookie": "session=1"}),
            "/noindex": article("noindex", head='<meta name="robots" content="noindex">'),
            "/away": moved(f"{outside.url}/"),
        }
    )
    scope, headers = [each.host for each in (site, other, private)], {"Authorization": "Bearer secret"}
    pages = crawl(project, site, scope=scope, deny="/denied", network={"headers": headers})
    assert pages[f"{site.url}/"]["details"] == {"frames": [f"{other.url}/yes"]}
    assert not outside.hits
    assert not private.hits
    assert not {"/no", "/denied", "/pixel"} & set(site.asked())
    [hit] = [hit for hit in other.hits if hit.path != "/robots.txt"]
    assert not {"authorization", "cookie"} & set(hit.headers)
    own = next(hit for hit in site.hits if hit.path == "/noindex")
    assert (own.headers["authorization"], own.headers["cookie"]) == ("Bearer secret", "session=1")


def test_frames_past_the_bounds_are_pages_of_their_own(web, project):
    wide = {f"/wide/{n}": article(f"wide {n}") for n in range(MAX_FRAMES + 2)}
    deep = {f"/deep/{n}": article(f"deep {n}", after=frame(n + 1) + frame(0)) for n in range(MAX_FRAME_DEPTH + 2)}
    site = web.site({"/": link_list("/wide", "/deep/0"), "/wide": holder(*map(frame, wide)), **wide, **deep})
    pages = crawl(project, site)
    assert len(pages[f"{site.url}/wide"]["details"]["frames"]) == MAX_FRAMES
    assert len(pages[f"{site.url}/deep/0"]["details"]["frames"]) == MAX_FRAME_DEPTH
    assert {f"{site.url}/wide/{MAX_FRAMES + 1}", f"{site.url}/deep/{MAX_FRAME_DEPTH + 1}"} < set(pages)


def test_frames_that_repeat_refresh_or_send_retry_after_do_not_fail_their_page(web, project):
    site = web.site({"/": holder(*[frame("/a")] * 50, frame("/on"), frame("/busy"), frame("/b"))})
    site.pages |= {f"/{name}": article(name) for name in ("a", "b", "real")}
    site.pages["/on"] = '<meta http-equiv="refresh" content="0;url=/real">'
    answers = iter([Answer(status=503, headers={"Retry-After": "1"})])
    site.pages["/busy"] = lambda hit: next(answers, article("busy"))
    pages = crawl(project, site)
    assert pages[f"{site.url}/"]["text"].count(text_of("a")) == 1
    assert {f"{site.url}/{name}" for name in ("real", "busy", "b")} < set(pages)
    assert site.asked().count("/") == 1


@pytest.mark.slow
def test_frames_obey_the_delay_and_are_revisited_with_their_page(web, project):
    shell = Answer(holder(frame("/a"), frame("/b")), headers={"ETag": '"1"'})
    site = web.site({"/a": article("a"), "/b": article("b")})
    site.pages["/"] = lambda hit: Answer(status=304) if "if-none-match" in hit.headers else shell
    options = {"politeness": {"delay": "300ms", "connections": 1}, "recrawl": {"min": "100ms", "max": "100ms"}}
    crawl(project, site, **options)
    site.pages["/a"] = article("a again")
    assert text_of("a again") in crawl(project, site, **options)[f"{site.url}/"]["text"]
    assert site.asked() == ["/", "/a", "/b"] * 2
    assert min(site.rests()) >= 0.3
