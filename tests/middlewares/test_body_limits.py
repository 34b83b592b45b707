"""A crawl with little memory skips oversized responses and goes on."""

import gzip
import sys

import pytest

from tests.support import sample_files
from tests.support.local_web import Answer, linking, page
from tests.support.oversized_input import LEFT_OPEN, TOO_COSTLY, gigabyte_of

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_DATA")


def test_a_crawl_goes_on_past_what_is_too_large(web, project):
    too_large, packed = ("skipped", "its body is larger than limits.body (20MB)"), {"Content-Encoding": "gzip"}
    cases = {
        "/stated": (Answer(headers={"Content-Length": 10**12}), too_large),
        "/unstated": (Answer(raw=b"HTTP/1.0 200 OK\r\n\r\n" + b" " * 21_000_000), too_large),
        "/packed": (Answer(gigabyte_of(b" "), headers=packed), too_large),
        "/packed-twice": (
            Answer(gzip.compress(gigabyte_of(b" ")), headers={"Content-Encoding": "gzip, gzip"}),
            too_large,
        ),
        "/sitemap.xml.gz": (sample_files.served(gigabyte_of(b" ", b"<urlset>"), "application/gzip"), too_large),
        "/missing": (Answer(gigabyte_of(b" "), 404, packed), ("failed", "HTTP 404 Not Found")),
        "/markup": (LEFT_OPEN, ("skipped", TOO_COSTLY)),
        "/" + "a" * 2048: (page("long"), ("rejected", "longer than limits.url_length (2048)")),
        "/last": (page("last"), ("stored", "fetched and stored")),
    }
    site = web.site({"/": linking(*cases), **{path: answer for path, (answer, _) in cases.items()}})
    project.write(seeds=[site.url + "/"], politeness={"connections": 1})
    capping = 'ulimit -d 700000 && exec "$@"'  # kilobytes
    project.execute("/bin/sh", "-c", capping, "sh", *project.command("crawl"))
    assert {path: project.fate(site.url + path) for path in cases} == {path: fate for path, (_, fate) in cases.items()}
