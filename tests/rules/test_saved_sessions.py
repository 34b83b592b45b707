"""Reading cookie files and saved browser state."""

import json

import pytest

from silkline.errors import UsageError
from silkline.model.stored_cookies import Cookie
from silkline.model.urls import site_key
from silkline.rules.saved_sessions import read_browser_state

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
