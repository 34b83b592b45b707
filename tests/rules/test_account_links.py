"""Recognising login and logout links."""

from silkline.model.urls import parse
from silkline.rules.account_links import is_login_form, is_logout_text, is_logout_url
from silkline.rules.login_schema import Login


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
