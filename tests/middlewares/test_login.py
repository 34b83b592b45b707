"""Logins, CAPTCHAs and block pages."""

import json
import secrets
from base64 import b64encode
from urllib.parse import parse_qs

import pytest

from silkline.content.challenge_pages import (
    BLOCK_PAGE,
    CAPTCHA,
    challenge_by_status,
    challenge_in_page,
    is_captcha_redirect,
)
from silkline.content.document import HtmlDocument
from silkline.content.forms import fill_form, find_form
from silkline.errors import UsageError
from silkline.model.stored_cookies import Cookie
from silkline.model.urls import parse, site_key
from silkline.rules.account_links import is_login_form, is_logout_text, is_logout_url
from silkline.rules.login_schema import Login
from silkline.rules.saved_sessions import read_browser_state
from tests.support.local_web import Answer, article, link_list, moved, page, robots, star
from tests.support.product import wait_until

WIDGET = '<form action="/check"><div class="g-recaptcha"></div></form>'
CHALLENGE = f"<title>Just a moment...</title>{WIDGET}"
PASSWORD = "p&ss wörd"


class Club:
    """A site with a login form, whose sessions last for so many pages."""

    def __init__(self, web, pages, *, lasts=1000, sends_away=True):
        self.site = web.site({"/robots.txt": robots("User-agent: *\nDisallow: /login")})
        self.site.otherwise = self.answer
        self.pages, self.lasts, self.sends_away = pages, lasts, sends_away
        self.sessions, self.tries, self.action = {}, 0, "/session"

    def form(self):
        fields = '<input type=hidden name=token value="t 1"><input name=user><input type=password name=pass>'
        html = f'<form action=/find><input name=q></form><form method=post action="{self.action}">{fields}</form>'
        return Answer(html, headers={"Set-Cookie": "token=t; Path=/"})

    def answer(self, hit):
        cookies = dict(pair.split("=") for pair in hit.headers.get("cookie", "").split("; ") if pair)
        is_in = self.sessions.get(cookies.get("id"), 0) > 0
        if hit.method == "POST":
            self.tries += 1
            wanted = {"token": ["t 1"], "user": ["me"], "pass": [PASSWORD]}
            if parse_qs(hit.body.decode()) != wanted or "token" not in cookies:
                return self.form()
            self.sessions[session := secrets.token_hex(4)] = self.lasts
            return moved("/welcome", 303, **{"Set-Cookie": f"id={session}; Path=/"})
        if hit.path.startswith("/login"):
            return moved("/welcome") if is_in else self.form()
        if not is_in:
            return moved(f"/login?next={hit.path}") if self.sends_away else self.form()
        self.sessions[cookies["id"]] -= hit.path != "/welcome"
        return self.pages.get(hit.path, page("welcome"))

    def write(self, project, password=PASSWORD, **options):
        project.env["PASSWORD"] = password
        form = {"url": f"{self.site.url}/login", "fields": {"user": "me", "pass": "${PASSWORD}"}}
        return project.write(seeds=[self.site.url], sites={self.site.host: {"login": {"form": form}}}, **options)


@pytest.mark.parametrize("sends_away", [True, False])
def test_a_form_login_is_renewed_and_never_logged_out(web, project, sends_away):
    pages = star(8)
    pages["/"] += link_list("/logout", "/a?action=signout", "/login") + '<a href="/bye">Log out</a>'
    club = Club(web, pages, lasts=4, sends_away=sends_away)
    done = club.write(project).crawl("--verbose")
    stored = project.pages()
    assert {url.removeprefix(club.site.url) for url in stored} == set(pages)
    assert all(f"called {path}" in stored[club.site.url + path]["text"] for path in pages if path != "/")
    assert club.tries == 3
    assert not {"/logout", "/a?action=signout", "/bye"} & set(club.site.asked())
    assert project.fate(f"{club.site.url}/logout") == ("rejected", "it would log the crawl out")
    assert "wörd" not in done.stderr + json.dumps(stored, ensure_ascii=False)


@pytest.mark.slow
def test_a_login_keeps_the_pace_and_lasts_into_the_next_run(web, project):
    club = Club(web, star(1))
    options = {"politeness": {"delay": "200ms", "connections": 1}, "stop_after": {"pages": 1}}
    club.write(project, **options).crawl()
    project.crawl()
    assert (len(project.pages()), club.tries) == (2, 1)
    assert min(club.site.rests()) >= 0.2


def test_a_refused_login_is_tried_once_until_the_password_is_put_right(web, project):
    club = Club(web, star(3))
    assert "its login was refused" in club.write(project, "wrong").crawl(status=1).stderr
    project.crawl(status=1)
    assert club.tries == 1
    club.write(project).crawl()
    assert len(project.pages()) == 4


@pytest.mark.parametrize("refusal", [Answer("<p>No."), Answer("<p>Slow down.", 429)], ids=["200", "429"])
def test_a_password_that_gives_no_page_is_not_sent_on_and_on(web, project, refusal):
    club = Club(web, star(3))
    club.site.pages["/session"] = refusal
    club.write(project).crawl(status=1)
    assert club.site.asked().count("/session") <= 2
    assert project.status()[0]["paused"]


@pytest.mark.slow
def test_a_login_added_later_opens_the_site_and_a_forbidden_page_costs_only_itself(web, project):
    club = Club(web, star(4) | {"/1": Answer(status=401)})
    project.write(seeds=[club.site.url]).crawl(status=1)
    club.write(project, stop_after={"time": "6s"}).crawl()
    assert (len(project.pages()), club.tries, project.status()[0]["paused"]) == (4, 1, False)


def test_a_password_is_not_sent_where_the_crawl_file_does_not_say(web, project):
    other, club = web.site(), Club(web, {})
    club.action = f"{other.url}/collect"
    assert f"would send the password to {other.url}" in " ".join(club.write(project).crawl(status=1).stderr.split())
    assert not other.hits


def test_each_kind_of_credential_goes_to_its_own_site_alone(web, project):
    basic, keyed, saved, state, public = sites = [web.site({"/": article(f"site {n}")}) for n in range(5)]
    (project.folder / "cookies.txt").write_text(
        "".join(f"{site.host}\tFALSE\t/\tFALSE\t0\tid\t{n}\n" for n, site in enumerate(sites))
    )
    cookie = {"name": "id", "value": "state", "domain": state.host, "path": "/", "expires": -1}
    (project.folder / "state.json").write_text(json.dumps({"cookies": [cookie], "origins": []}))
    project.env["SECRET"] = PASSWORD
    logins = {
        basic: {"basic": {"user": "me", "password": "${SECRET}"}},
        keyed: {"headers": {"X-Key": "key"}},
        saved: {"cookies": "cookies.txt"},
        state: {"browser_state": "state.json"},
    }
    project.write(seeds=[site.url for site in sites], sites={k.host: {"login": v} for k, v in logins.items()}).crawl()
    got = [
        {k: v for k, v in site.hits[-1].headers.items() if k in ("authorization", "x-key", "cookie")} for site in sites
    ]
    token = b64encode(f"me:{PASSWORD}".encode()).decode()
    assert got == [
        {"authorization": f"Basic {token}"},
        {"x-key": "key"},
        {"cookie": "id=2"},
        {"cookie": "id=state"},
        {},
    ]
    assert public.hits


@pytest.mark.parametrize(
    "refusal", [Answer(CHALLENGE, 403), Answer(CHALLENGE), moved("/captcha?back=1")], ids=["403", "200", "redirect"]
)
def test_a_challenge_pauses_the_site_until_the_operator_resumes_it(web, project, refusal):
    pages = star(30)
    site, other = web.site({"/": pages["/"], "/robots.txt": robots("")}), web.site(star(2))
    site.otherwise = lambda hit: pages[hit.path] if "pass=1" in hit.headers.get("cookie", "") else refusal
    (project.folder / "tell.py").write_text(
        "class Tell:\n    def site_paused(self, it):\n        print(it.site, it.reason, file=open('told', 'a'))\n"
    )
    done = project.write(seeds=[site.url, other.url], plugins={"listeners": ["tell.Tell"]}).crawl()
    assert f"silkline resume crawl.yaml {site.host}" in done.stderr
    assert (project.folder / "told").read_text() == f"{site.host} the site answered with a CAPTCHA\n"
    assert len(project.pages()) == 4
    [status] = [line for line in project.status() if line["paused"]]
    assert status["problem"] == "paused until `silkline resume`: the site answered with a CAPTCHA"
    asked = len(site.asked())
    assert asked < 12
    project.crawl()
    assert len(site.asked()) == asked

    (project.folder / "mine.txt").write_text(f"{site.host}\tFALSE\t/\tFALSE\t0\tpass\t1")
    project.run("resume", site.url, "--cookies", "mine.txt")
    project.crawl()
    assert len(project.pages()) == 34


def test_one_guarded_url_does_not_pause_a_site(web, project):
    site = web.site(star(5) | {"/2": Answer(CHALLENGE, 403)})
    project.write(seeds=[site.url]).crawl()
    assert (len(project.pages()), project.status()[0]["paused"]) == (5, False)
    assert "Paused sites: none" in project.run("resume", "other.test", status=2).stderr


@pytest.mark.slow
def test_expired_cookies_pause_a_running_crawl_and_new_ones_carry_it_on(web, project):
    pages, site = star(5), web.site({"/robots.txt": robots("")})
    site.otherwise = lambda hit: pages[hit.path] if "id=new" in hit.headers.get("cookie", "") else moved("/sign-in")
    for name in ("old", "new"):
        (project.folder / name).write_text(f"{site.host}\tFALSE\t/\tFALSE\t0\tid\t{name}")
    project.write(seeds=[site.url], sites={site.host: {"login": {"cookies": "old"}}}).start("--watch")
    wait_until(lambda: "its login has expired" in " ".join(project.log().split()))
    assert "The running crawl goes on" in project.run("resume", site.host, "--cookies", "new").stderr
    wait_until(lambda: len(project.pages()) == 6)
    assert "/sign-in" not in site.asked()


@pytest.mark.parametrize(
    ("status", "headers", "body", "expected"),
    [
        (403, {}, CHALLENGE, CAPTCHA),
        (503, {}, "<p>Checking your browser before you go on.", CAPTCHA),
        (202, {"x-amzn-waf-action": ["challenge"]}, "", CAPTCHA),
        (403, {}, "<h1>Access Denied</h1>You may not see this.<p>Reference #18.2d", BLOCK_PAGE),
        (429, {}, "<p>您的访问过于频繁", BLOCK_PAGE),
        (429, {"retry-after": ["5"]}, "<p>您的访问过于频繁", None),
        (403, {}, "<h1>Forbidden</h1>", None),
        (503, {}, "<p>We will be back in just a moment.", None),
        (403, {}, f"<p>Members only<input type=password>{WIDGET}", None),
        (404, {}, CHALLENGE, None),
    ],
)
def test_challenges_by_status(status, headers, body, expected):
    assert challenge_by_status(status, headers, body.encode()) == expected


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        (CHALLENGE, CAPTCHA),
        ('<p>请输入验证码<form><img src="/captcha.png"><input name=code></form>', CAPTCHA),
        ("<p>We have seen unusual traffic from your network.", BLOCK_PAGE),
        (f"<h1>Write to us</h1><p>Confirm that you are human.<textarea name=message></textarea>{WIDGET}", None),
        (article("Are you a robot? On unusual traffic from bots", after=WIDGET), None),
        ('<script src="/recaptcha/api.js"></script><div id="app">Just a moment...</div>', None),
        ("<p>Automated access to this archive is welcome.", None),
    ],
)
def test_challenges_among_pages(html, expected):
    text = " ".join(block.text for block in HtmlDocument(parse("http://a.test/"), html).blocks())
    assert challenge_in_page(html, text, links=0) == expected


def test_a_captcha_redirect_is_recognised_by_whole_words():
    source = parse("http://a.test/x")
    gates = {"/captcha?to=x": True, "/sorry/index": True, "/blog/captcha-history": False}
    assert {path: is_captcha_redirect(source, parse(path, source.href)) for path in gates} == gates


def test_a_logout_url_is_recognised_by_whole_words():
    source, login = parse("http://a.test/x"), Login(headers={"X": "1"}, logout=["/leave$"])
    paths = {"/log_out.php": True, "/w?title=Special:UserLogout": True, "/leave": True, "/how-to-log-out": False}
    paths |= {"/auth/logout_user": True, "/logoutAction.do": True, "/policy/sign-off": False, "/blogout": False}
    assert {path: is_logout_url(login, parse(path, source.href)) for path in paths} == paths


def test_logout_anchor_text_is_recognised():
    assert [is_logout_text(text) for text in ("Sign out of Acme", "退出", "Sign out of old habits")] == [
        True,
        True,
        False,
    ]


def test_the_login_forms_url_is_recognised_by_its_query():
    source = parse("http://a.test/x")
    login = Login(form={"url": "http://a.test/index.php", "fields": {"u": "me"}})
    queries = {"?next=/x": True, "?page=7": False, "": False}
    assert {query: is_login_form(login, parse(f"/index.php{query}", source.href)) for query in queries} == queries


def test_a_form_is_sent_as_a_browser_would():
    html = """<form><input name=u><input name=p><input name=again></form>
        <form action="go"><input name=u><input name=p><input type=hidden name=h value=中></form>
        <form><input name=a><input type=checkbox name=b checked><input type=checkbox name=c><input name=d disabled>
        <select name=e><option>1<option selected value=x>2</select><button name=f value=1></button><button name=g>"""
    document = HtmlDocument(parse("http://a.test/d/"), html)
    action, body = fill_form(document, find_form(document, ["u", "p"]), {"u": "me", "p": "a&b"}, "gbk")
    assert (action.path, body) == ("/d/go", b"h=%D6%D0&u=me&p=a%26b")
    assert fill_form(document, find_form(document, ["a"]), {"a": "1"}, "utf-8").body == b"b=on&e=x&f=1&a=1"


LINES = "# Cookies\n\n#HttpOnly_.a.test\tTRUE\t/\tTRUE\t2000000000\tid\t1\nb.test\tFALSE\t/\tFALSE\t0\tx\t\n"
AS_JSON = [
    {"domain": "a.test", "hostOnly": False, "name": "id", "value": "1", "secure": True, "expirationDate": 2e9}
    | {"httpOnly": True},
    {"domain": "b.test", "path": "/", "name": "x", "value": "", "expires": -1},
]


@pytest.mark.parametrize(
    "saved",
    [
        LINES.encode(),
        LINES.replace("\n", "\r\n").encode("utf-16"),
        LINES.replace("\t", "    ").encode("utf-8-sig"),
        json.dumps(AS_JSON).encode("utf-8-sig"),
        json.dumps({"cookies": AS_JSON}).encode(),
    ],
)
def test_cookies_read_the_same_however_they_were_saved(tmp_path, saved):
    (tmp_path / "file").write_bytes(saved)
    session = read_browser_state(tmp_path / "file")
    first = Cookie(".a.test", "/", "id", "1", True, 2e9, http_only=True)
    assert session.cookies == [first, Cookie("b.test", "/", "x", "", False, None)]
    assert session.cookies_for(site_key("shop.a.test")) == [first]


@pytest.mark.parametrize(
    "text", ["id=hunter2", '{"id": "hunter2"}', '[{"hunter2"', '[{"domain": "a", "name": "hunter2"}]']
)
def test_a_file_of_another_kind_is_refused_without_being_quoted(tmp_path, text):
    (tmp_path / "file").write_text(text)
    with pytest.raises(UsageError, match="file") as refusal:
        read_browser_state(tmp_path / "file")
    assert "hunter2" not in str(refusal.value)
