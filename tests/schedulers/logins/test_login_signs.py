"""Which requests count as logins, and which credentials are replaced."""

import pytest
from scrapy import Request
from scrapy.http import HtmlResponse

from silkline.schedulers.logins.fresh_credentials import FreshCredentials
from silkline.schedulers.logins.login_signs import looks_like_login

FORM = HtmlResponse("http://a.test/", body=b'<input name="q"><input type="password" name="kennwort">')
START = {"is_start_request": True}


@pytest.mark.parametrize(
    ("path", "body", "meta", "is_login"),
    [
        ("/", "user%5Bpassword%5D=x", {}, True),
        ("/", '{"clientSecret": "x"}', {}, True),
        ("/", "kennwort=x", {}, True),
        ("/oauth/token", "a=1", {}, True),
        ("/users/sign_in", None, START, True),
        ("/users/sign_in", None, {}, False),
        ("/token/7?page_token=2", None, START, False),
        ("/authors", "q=password&passport=1", {}, False),
        ("/login", "password=x", {"silkline_login": False}, False),
    ],
)
def test_logins_are_told_from_other_requests(path, body, meta, is_login):
    request = Request("http://a.test" + path, method="POST" if body else "GET", body=body, meta=meta)
    assert looks_like_login(request, FORM) is is_login


def with_token(token, host="a.test"):
    return Request(f"http://{host}/", headers={"X-Api-Key": token, "Accept": token}, cookies={"sid": token})


def applied(credentials, request, *, is_mine=False):
    credentials.apply(request, is_from_this_process=is_mine)
    return request.headers["X-Api-Key"].decode(), request.cookies["sid"], request.headers["Accept"].decode()


def test_an_old_token_is_replaced_on_its_own_site_even_if_the_spider_passes_it_on():
    credentials = FreshCredentials()
    credentials.learn(with_token("new"))
    assert applied(credentials, with_token("old")) == ("new", "new", "old")
    assert applied(credentials, with_token("old", "b.test")) == ("old", "old", "old")
    credentials.learn(with_token("old"))
    assert applied(credentials, with_token("old"), is_mine=True) == ("new", "new", "old")


def test_a_value_that_differs_between_requests_is_left_alone():
    credentials = FreshCredentials()
    credentials.learn(with_token("one"))
    credentials.learn(with_token("two"))
    assert applied(credentials, with_token("old")) == ("old", "old", "old")
