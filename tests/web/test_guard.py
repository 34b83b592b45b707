"""Who may use the dashboard: tokens, and checks of Host and Origin."""

from base64 import b64encode

import pytest

from silkline.errors import UsageError
from silkline.web import guard
from tests.support.dashboard_client import Dashboard
from tests.web.crawls import OWN_PAGE, TOKEN, A


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "192.0.2.1", "dashboard.test", "localhost.test", "0", ""])
def test_any_address_but_loopback_needs_a_token(host):
    with pytest.raises(UsageError):
        guard.token_for(host, "")
    assert not host or guard.token_for(host, TOKEN + "\n") == TOKEN


def test_loopback_needs_no_token_and_a_weak_one_is_refused():
    assert {guard.token_for(host, None) for host in ("127.0.0.1", "127.9.9.9", "::1", "[::1]", "LOCALHOST")} == {None}
    with pytest.raises(UsageError, match="16 to"):
        guard.token_for("127.0.0.1", "secret")


@pytest.mark.parametrize(
    ("method", "headers", "allowed"),
    [
        ("GET", {"Host": "localhost:9000"}, True),
        ("GET", {"Host": "[::1]:8470"}, True),
        ("GET", {"Host": "rebound.test:8470"}, False),
        ("GET", {"Host": "127.0.0.1.rebound.test"}, False),
        ("GET", {"Host": "localhost:80@rebound.test"}, False),
        ("GET", {"Host": ""}, False),
        ("POST", {"Origin": "http://127.0.0.1:8470", **OWN_PAGE}, True),
        ("POST", {"Origin": "http://127.0.0.1:8000"}, False),
        ("POST", {"Origin": "null"}, False),
        ("POST", {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "document"}, False),
        ("GET", {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, True),
        ("GET", {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"}, False),
    ],
)
def test_host_and_origin_are_checked(method, headers, allowed):
    assert (guard.check_access(method, {"Host": "127.0.0.1:8470", **headers}, None) is None) == allowed


def test_with_a_token_every_path_requires_it(project):
    with Dashboard(project.write(seeds=[A], name="private-name").file, TOKEN) as dashboard:
        basic = f"Basic {b64encode(f'anyone:{TOKEN}'.encode()).decode()}"
        for path in ("/", "/api/status", "/metrics", "/static/live.js"):
            for wrong in ("", "Bearer", f"Bearer {TOKEN}x", "Basic ?é", "Bearer é", TOKEN):
                reply = dashboard.ask(path, headers={"Authorization": wrong})
                assert (reply.status, "private-name" in reply.text) == (401, False)
            for right in (f"Bearer {TOKEN}", basic):
                reply = dashboard.ask(path, headers={"Authorization": right, "Host": "dashboard.test"})
                assert (reply.status, "default-src 'none'" in reply.headers["Content-Security-Policy"]) == (200, True)
        assert dashboard.ask("/label", "", {"Authorization": basic, "Origin": "http://b.test"}).status == 403
