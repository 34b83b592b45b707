"""Cookies in a crawl."""

from tests.support.local_web import Answer, linking, page


def test_cookies_are_kept_for_the_next_run_and_can_be_removed(web, project):
    def setting(after, *cookies):
        return Answer(linking(after), headers={"Set-Cookie": list(cookies)})

    site = web.site({"/": setting("/b", "a=1", "b=2", "tls=3; Secure", "deep=4; Path=/deep", "x=5; Domain=other.test")})
    site.pages |= {"/b": setting("/c", "a=; Max-Age=0"), "/c": page("c")}
    project.write(seeds=[site.url + "/"], stop_after={"pages": 1}).crawl()
    project.write(seeds=[site.url + "/"]).crawl()
    assert [hit.headers.get("cookie") for hit in site.hits[1:]] == [None, "a=1; b=2", "b=2"]
