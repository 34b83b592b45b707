"""A store that cannot be connected to gives one line of error, without its password."""

import pytest


@pytest.mark.slow
@pytest.mark.parametrize("verb", ["crawl", "status"])
def test_a_wrong_password_gives_one_line_without_it(project, postgres, verb):
    project.env["LINKS"] = postgres.url_with_password("hunter2@x")
    [line] = (
        project.write(seeds=["http://127.0.0.1/"], store={"links": "${LINKS}"}).run(verb, status=1).stderr.splitlines()
    )
    assert ("password authentication failed" in line, "hunter2" in line) == (True, False)


@pytest.mark.parametrize(
    ("url", "status", "words"),
    [
        ("postgresql://u:hunter2@127.0.0.1:1/db", 1, "Connection refused"),
        ("postgresql://u:hun@ter2@127.0.0.1/db", 2, "write @ as %40"),
        ("postgresql://u:hun/ter2@127.0.0.1/db", 2, "write @ as %40"),
        ("postgresql://u:hunter2@127.0.0.1:1/db?sslmod=require", 1, 'invalid connection option "sslmod"'),
        ("postgresql://u:hunter2@127.0.0.1/db?port=abc", 2, "a port or a parameter"),
        ("mysql://u:hunter2@127.0.0.1/db", 2, "expected a URL such as postgresql://"),
        ("${SILKLINE_UNSET}", 2, "SILKLINE_UNSET is not set"),
    ],
)
def test_a_wrong_store_url_gives_one_line_without_its_password(project, url, status, words):
    [line] = project.write(seeds=["http://127.0.0.1/"], store={"links": url}).crawl(status=status).stderr.splitlines()
    assert (words in line, "ter2" in line) == (True, False)
