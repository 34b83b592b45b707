"""Crawls that log in: by form, basic authentication, headers or saved cookies."""

import json
import secrets
from base64 import b64encode
from urllib.parse import parse_qs

import pytest

from tests.support.local_web import Answer, article, link_list, moved, page, robots, star
from tests.support.product import wait_until

PASSWORD = "p&ss wörd"


class LoginSite:
    """A site with a login form, whose sessions expire after `lasts` pages."""

    def __init__(self, web, pages, *, lasts=1000, redirects_to_login=True):
        self.site = web.site({"/robots.txt": robots("User-agent: *\nDisallow: /login")})
        self.site.otherwise = self.answer
        self.pages, self.lasts, self.redirects_to_login = pages, lasts, redirects_to_login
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
            return moved(f"/login?next={hit.path}") if self.redirects_to_login else self.form()
        self.sessions[cookies["id"]] -= hit.path != "/welcome"
        return self.pages.get(hit.path, page("welcome"))

    def write(self, project, password=PASSWORD, **options):
        project.env["PASSWORD"] = password
        form = {"url": f"{self.site.url}/login", "fields": {"user": "me", "pass": "${PASSWORD}"}}
        return project.write(seeds=[self.site.url], sites={self.site.host: {"login": {"form": form}}}, **options)


@pytest.mark.parametrize("redirects_to_login", [True, False])
def test_a_form_login_is_renewed_and_never_logged_out(web, project, redirects_to_login):
    pages = star(8)
    pages["/"] += link_list("/logout", "/a?action=signout", "/login") + '<a href="/bye">Log out</a>'
    members = LoginSite(web, pages, lasts=4, redirects_to_login=redirects_to_login)
    done = members.write(project).crawl("--verbose")
    stored = project.pages()
    assert {url.removeprefix(members.site.url) for url in stored} == set(pages)
    assert all(f"called {path}" in stored[members.site.url + path]["text"] for path in pages if path != "/")
    assert members.tries == 3
    assert not {"/logout", "/a?action=signout", "/bye"} & set(members.site.asked())
    assert project.fate(f"{members.site.url}/logout") == ("rejected", "it would log the crawl out")
    assert "wörd" not in done.stderr + json.dumps(stored, ensure_ascii=False)


@pytest.mark.slow
def test_a_login_obeys_the_delay_and_lasts_into_the_next_run(web, project):
    members = LoginSite(web, star(1))
    options = {"politeness": {"delay": "200ms", "connections": 1}, "stop_after": {"pages": 1}}
    members.write(project, **options).crawl()
    project.crawl()
    assert (len(project.pages()), members.tries) == (2, 1)
    assert min(members.site.rests()) >= 0.2


def test_a_refused_login_is_not_retried_until_the_password_changes(web, project):
    members = LoginSite(web, star(3))
    assert "its login was refused" in members.write(project, "wrong").crawl(status=1).stderr
    project.crawl(status=1)
    assert members.tries == 1
    members.write(project).crawl()
    assert len(project.pages()) == 4


@pytest.mark.parametrize("refusal", [Answer("<p>No."), Answer("<p>Slow down.", 429)], ids=["200", "429"])
def test_a_login_that_never_succeeds_is_not_retried_endlessly(web, project, refusal):
    members = LoginSite(web, star(3))
    members.site.pages["/session"] = refusal
    members.write(project).crawl(status=1)
    assert members.site.asked().count("/session") <= 2
    assert project.status()[0]["paused"]


@pytest.mark.slow
def test_a_login_added_later_opens_the_site_and_one_401_does_not_pause_it(web, project):
    members = LoginSite(web, star(4) | {"/1": Answer(status=401)})
    project.write(seeds=[members.site.url]).crawl(status=1)
    members.write(project, stop_after={"time": "6s"}).crawl()
    assert (len(project.pages()), members.tries, project.status()[0]["paused"]) == (4, 1, False)


def test_a_password_is_not_sent_to_a_form_action_on_another_site(web, project):
    other, members = web.site(), LoginSite(web, {})
    members.action = f"{other.url}/collect"
    assert f"would send the password to {other.url}" in " ".join(members.write(project).crawl(status=1).stderr.split())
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


@pytest.mark.slow
def test_expired_cookies_pause_a_running_crawl_and_new_ones_resume_it(web, project):
    pages, site = star(5), web.site({"/robots.txt": robots("")})
    site.otherwise = lambda hit: pages[hit.path] if "id=new" in hit.headers.get("cookie", "") else moved("/sign-in")
    for name in ("old", "new"):
        (project.folder / name).write_text(f"{site.host}\tFALSE\t/\tFALSE\t0\tid\t{name}")
    project.write(seeds=[site.url], sites={site.host: {"login": {"cookies": "old"}}}).start("--watch")
    wait_until(lambda: "its login has expired" in " ".join(project.log().split()))
    assert "The running crawl goes on" in project.run("resume", site.host, "--cookies", "new").stderr
    wait_until(lambda: len(project.pages()) == 6)
    assert "/sign-in" not in site.asked()
