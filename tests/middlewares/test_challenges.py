"""A CAPTCHA pauses its site until `silkline resume`."""

import pytest

from tests.support.local_web import Answer, moved, robots, star

WIDGET = '<form action="/check"><div class="g-recaptcha"></div></form>'
CHALLENGE = f"<title>Just a moment...</title>{WIDGET}"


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
