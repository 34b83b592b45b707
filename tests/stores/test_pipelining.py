"""What a pipelined transaction sends to PostgreSQL, and when."""

import time
from contextlib import closing

import psycopg
import pytest
from sqlalchemy import func, insert, select, text

from silkline.stores.database import Database
from silkline.stores.store import Store
from silkline.stores.tables import robots_files

pytestmark = pytest.mark.slow


@pytest.fixture
def url(postgres):
    return postgres.new_database()


@pytest.fixture
def store(url):
    with closing(Store.open(Database.on_server(url), "crawl")) as store:
        yield store


@pytest.fixture
def observer(url):
    with psycopg.connect(url, autocommit=True) as connection:
        yield connection


def test_a_write_travels_with_the_next_query(store, observer):
    def has_arrived():
        time.sleep(0.1)
        return observer.execute("SELECT 1 FROM pg_locks WHERE relation = 'silkline.leases'::regclass").fetchall() != []

    with store.write(pipelined=True) as transaction:
        transaction.leases.remove([1])
        assert not has_arrived()
        transaction.try_lock("anything")
        assert has_arrived()


def test_a_fresh_reading_of_the_clock_is_reused_and_is_never_ahead(store, observer, monkeypatch):
    monkeypatch.setattr("silkline.stores.server_clock._FRESH_SECONDS", 600)
    with store.write() as first:
        time.sleep(0.2)
    monkeypatch.setattr("silkline.stores.server_clock._NOW", None)  # asking again would fail
    with store.write(pipelined=True) as second:
        [true_time] = observer.execute("SELECT extract(epoch FROM clock_timestamp())::float8").fetchone()
    assert first.now + 0.2 <= second.now <= true_time


def test_a_stale_reading_of_the_clock_is_not_reused(store, monkeypatch):
    monkeypatch.setattr("silkline.stores.server_clock._FRESH_SECONDS", 0)
    with store.write():
        monkeypatch.setattr("silkline.stores.server_clock._NOW", text("SELECT 42"))
    with store.write(pipelined=True) as transaction:
        assert transaction.now == 42


def test_a_late_reply_does_not_set_the_clock_back(store, observer, monkeypatch):
    with store.write():
        late = text("SELECT extract(epoch FROM statement_timestamp())::float8 FROM pg_sleep(0.5)")
    monkeypatch.setattr("silkline.stores.server_clock._NOW", late)
    with store.write():
        [true_time] = observer.execute("SELECT extract(epoch FROM clock_timestamp())::float8").fetchone()
    with store.write(pipelined=True) as transaction:
        assert transaction.now > true_time - 0.25


def test_writes_that_overflow_the_socket_all_arrive(store):
    with store.database.write(pipelined=True) as connection:
        connection.execute(insert(robots_files), [robots_row(n) for n in range(400)])
        assert connection.execute(select(func.count()).select_from(robots_files)).scalar_one() == 400


def robots_row(number):
    return {"origin": str(number), "expires_at": 0, "body": bytes(100_000), "attempts": 0, "hops": 0, "crawl_id": 1}
