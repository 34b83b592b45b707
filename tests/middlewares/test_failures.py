"""Servers that refuse, hang or break off."""

import socket

import pytest

from tests.support.local_web import Answer, linking, new_address, page


@pytest.mark.slow
def test_a_broken_response_fails_only_its_own_url(web, project):
    with socket.socket() as unused:
        unused.bind((new_address(), 0))
        dead = "http://{}:{}/".format(*unused.getsockname())
    closed = web.site({"/robots.txt": Answer(status=503), "/": page("closed")})
    faults = {
        "/dropped": (Answer(raw=b""), "closed without an answer"),
        "/babble": (Answer(raw=b"\x00\x01 hello\r\n\r\n"), "not valid HTTP"),
        "/cut": (Answer(raw=b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n<p>"), "broke off"),
        "/hang": (Answer(delay=3), "no whole answer within 1s"),
    }
    sites = {
        path: web.site({"/": linking(path, "/fine"), "/fine": page("fine"), path: faults[path][0]}) for path in faults
    }
    seeds = [dead, closed.url + "/", *(site.url + "/" for site in sites.values())]
    summary = project.write(seeds=seeds, network={"timeout": "1s"}).crawl().stderr
    for path, site in sites.items():
        state, reason = project.fate(site.url + path)
        assert (state, faults[path][1] in reason, site.asked().count(path)) == ("failed", True, 4), reason
        assert project.fate(site.url + "/fine")[0] == "stored"
    assert closed.asked() == []
    assert "2 sites gave nothing" in summary
    assert "connection refused" in summary
    assert "HTTP 503 Service Unavailable (asking for robots.txt)" in summary
