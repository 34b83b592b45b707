"""How a PostgreSQL URL is read. No label or error shows its password."""

import pytest

from silkline.errors import UsageError
from silkline.stores.database import Database
from silkline.stores.postgres_connections import parameters_of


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
        ("postgresql://u:hunter2@127.0.0.1:1/db?sslmod=require", 2, 'Did you mean "sslmode"?'),
        ("postgresql://u@127.0.0.1:1/db?password=hun&ter2=x", 2, "does not know"),
        ("postgresql://u:hun@ter2?x@127.0.0.1:1/db", 2, "write @ as %40"),
        ("postgresql://u:hunter2%00@127.0.0.1:1/db", 2, "cannot be read"),
        ("postgresql://u:hunter2@[::1/db", 2, "expected a URL"),
        ("postgresql://u:hunter2@127.0.0.1,127.0.0.1/db?port=1,1,1", 1, "could not match"),
        ("postgresql://u:hunter2@127.0.0.1/db?port=abc", 2, "a port or a parameter"),
        ("mysql://u:hunter2@127.0.0.1/db", 2, "expected a URL such as postgresql://"),
        ("${SILKLINE_UNSET}", 2, "SILKLINE_UNSET is not set"),
    ],
)
def test_a_wrong_store_url_gives_one_line_without_its_password(project, url, status, words):
    [line] = project.write(seeds=["http://127.0.0.1/"], store={"links": url}).crawl(status=status).stderr.splitlines()
    assert (words in line, "ter2" in line) == (True, False)


@pytest.mark.parametrize(
    ("url", "label"),
    [
        ("postgres://", "postgresql://"),
        ("postgresql+psycopg://u:hunter2@h/db?sslpassword=hunter2", "postgresql://u:***@h/db"),
        ("postgresql://a:5432,[::1]:5433,c/db?password=hunter2", "postgresql://:***@a:5432,[::1]:5433,c/db"),
        ("postgresql:///db?host=a,b&port=1", "postgresql://a:1,b:1/db"),
        ("postgresql:///db?host=/run/postgresql", "postgresql:///db?host=/run/postgresql"),
        ("postgresql://u@%2Frun%2Fpostgresql:5433/db", "postgresql://u@/db?host=/run/postgresql&port=5433"),
        ("postgresql://?service=crawl", "postgresql://?service=crawl"),
    ],
)
def test_a_label_says_where_the_database_is(url, label):
    assert Database.on_server(url).label == label


@pytest.mark.parametrize(
    ("url", "parameters"),
    [
        ("postgresql://u:5% a:+%40é@h", {"user": "u", "password": "5% a:+@é", "host": "h"}),
        ("postgresql:///?options=-c+a=1 -c%20b=2&user=a@b", {"options": "-c a=1 -c b=2", "user": "a@b"}),
        ("postgresql:///db?host=a:1&host=b:2", {"dbname": "db", "host": "a,b", "port": "1,2"}),
    ],
)
def test_sqlalchemys_spellings_are_understood(url, parameters):
    assert parameters_of(url) == parameters


def test_a_malformed_url_from_python_is_refused_unquoted():
    with pytest.raises(UsageError, match="write @ as %40") as caught:
        Database.on_server("postgresql://u:hun@ter2@127.0.0.1/db")
    assert "ter2" not in str(caught.value)
