"""Filling in HTML forms."""

from silkline.content.document import HtmlDocument
from silkline.content.forms import fill_form, find_form
from silkline.model.urls import parse


def test_a_form_is_sent_as_a_browser_would():
    html = """<form><input name=u><input name=p><input name=again></form>
        <form action="go"><input name=u><input name=p><input type=hidden name=h value=中></form>
        <form><input name=a><input type=checkbox name=b checked><input type=checkbox name=c><input name=d disabled>
        <select name=e><option>1<option selected value=x>2</select><button name=f value=1></button><button name=g>"""
    document = HtmlDocument(parse("http://a.test/d/"), html)
    action, body = fill_form(document, find_form(document, ["u", "p"]), {"u": "me", "p": "a&b"}, "gbk")
    assert (action.path, body) == ("/d/go", b"h=%D6%D0&u=me&p=a%26b")
    assert fill_form(document, find_form(document, ["a"]), {"a": "1"}, "utf-8").body == b"b=on&e=x&f=1&a=1"
