"""PostgreSQL as people run it: several hosts, sockets, other encodings, and connections that are dropped."""

import socket
import threading
from contextlib import closing, suppress
from urllib.parse import quote

import pytest

from silkline import Crawl
from silkline.deduplicator import Deduplicator
from silkline.errors import StoreError
from silkline.stores.database import Database
from tests.servers import Postgres
from tests.support.dashboard_client import Dashboard
from tests.support.local_web import star

pytestmark = pytest.mark.slow


def name_of(url):
    return url.rpartition("/")[2]


@pytest.fixture(scope="module")
def standby(postgres):
    """A second server."""
    with Postgres() as server:
        yield server


@pytest.fixture
def closed_port():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield unused.getsockname()[1]


def test_a_crawl_finds_the_writable_one_of_several_hosts(web, project, postgres, standby, closed_port):
    name = name_of(postgres.new_database())
    standby.execute(f"CREATE DATABASE {name}")
    standby.execute(f"ALTER DATABASE {name} SET default_transaction_read_only = on")
    hosts = ",".join(f"127.0.0.1:{port}" for port in (closed_port, standby.port, postgres.port))
    store = {"links": f"postgresql://silkline@{hosts}/{name}?target_session_attrs=read-write"}
    project.write(seeds=[web.site(star(2)).url + "/"], store=store).crawl()
    assert len(project.pages()) == 3


def test_the_failure_of_each_host_is_named(project, postgres, closed_port):
    hosts = ",".join(f"127.0.0.1:{port}" for port in (postgres.port, closed_port))
    project.env["LINKS"] = f"postgresql://guarded:hunter2@{hosts}/postgres"
    [line] = project.write(seeds=["http://a.test/"], store={"links": "${LINKS}"}).crawl(status=1).stderr.splitlines()
    assert f"127.0.0.1:{postgres.port}: password authentication failed" in line
    assert f"127.0.0.1:{closed_port}: Connection refused" in line
    assert "hunter2" not in line


@pytest.mark.parametrize(
    "url",
    [
        "postgresql:///{name}?host={folder}&port={port}&user=silkline",
        "postgresql://silkline@{escaped}:{port}/{name}",
        "postgresql://silkline@:{port}/{name}?host={folder}",
        "postgres://",
    ],
)
def test_a_socket_url(project, postgres, monkeypatch, url):
    parts = {"name": name_of(postgres.new_database()), "folder": postgres.folder, "port": postgres.port}
    if url == "postgres://":
        variables = {"PGDATABASE": "{name}", "PGHOST": "{folder}", "PGPORT": "{port}", "PGUSER": "silkline"}
        for name, value in variables.items():
            monkeypatch.setenv(name, value.format(**parts))
    url = url.format(**parts, escaped=quote(str(postgres.folder), safe=""))
    assert Crawl(project.write(seeds=["http://a.test/"], store={"links": url}).file).status() == []
    with closing(Database.on_server(url)) as database, database.read() as connection:
        found = connection.exec_driver_sql("SELECT current_database(), inet_server_addr()").one()
    assert tuple(found) == (parts["name"], None)


@pytest.mark.parametrize("encoding", ["LATIN1", "SQL_ASCII"])
def test_a_database_that_is_not_in_utf8_is_refused_with_a_remedy_that_works(web, project, postgres, encoding):
    url, site = postgres.new_database(f"TEMPLATE template0 ENCODING '{encoding}'"), web.site(star(1))
    [line] = project.write(seeds=[site.url + "/"], store={"links": url}).crawl(status=1).stderr.splitlines()
    assert (f"has the encoding {encoding}" in line, site.hits) == (True, [])
    with pytest.raises(StoreError, match=encoding):
        Crawl(project.file).status()
    with pytest.raises(StoreError, match=encoding):
        Deduplicator(url)
    postgres.execute(line.split("`")[1].replace("NAME", name_of(url) + "_new"))
    Deduplicator(url + "_new").close()


def test_the_urls_client_encoding_cannot_garble_text(postgres):
    url = postgres.new_database() + "?client_encoding=latin1"
    with closing(Database.on_server(url)) as database, database.read() as connection:
        assert connection.exec_driver_sql("SELECT '丝绸'").scalar() == "丝绸"


def test_long_lived_users_outlive_their_connections(web, project, postgres):
    url, site = postgres.new_database(), web.site(star(1))
    project.write(seeds=[site.url + "/"], store={"links": url}).crawl()
    crawl = Crawl(project.file)
    with Dashboard(project.file) as dashboard, Deduplicator(url) as texts:
        for _ in range(2):
            assert site.host in dashboard.page("/url", url=site.url + "/0")
            assert len(crawl.status()) == 1
            assert texts.get("unknown") is None
            postgres.drop_connections(url)


def test_a_write_does_not_begin_on_a_connection_that_the_server_closed(postgres):
    with closing(Database.on_server(url := postgres.new_database())) as database:
        for _ in range(2):
            with database.write() as connection:
                assert connection.exec_driver_sql("SELECT 1").scalar() == 1
            postgres.drop_connections(url)


class Firewall:
    """Forwards to a port, and counts what clients send. After `forget()`, a client learns of it only when it sends."""

    def __init__(self, port):
        self.messages, self._era = 0, 0
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, args=[port], daemon=True).start()

    def forget(self):
        self._era += 1

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self, port):
        with suppress(OSError):
            while True:
                client, server = self._listener.accept()[0], socket.create_connection(("127.0.0.1", port))
                for ends in ((client, server, 1), (server, client, 0)):
                    threading.Thread(target=self._copy, args=[*ends, self._era], daemon=True).start()

    def _copy(self, source, target, count, era):
        with source, suppress(OSError):
            while (data := source.recv(65536)) and era == self._era:
                self.messages += count
                target.sendall(data)
            target.shutdown(socket.SHUT_RDWR)


@pytest.fixture
def firewalled(postgres):
    with closing(Firewall(postgres.port)) as firewall:
        url = postgres.new_database().replace(f":{postgres.port}/", f":{firewall.port}/")
        with closing(Database.on_server(url)) as database:
            yield firewall, database


def test_a_read_outlives_connections_that_were_dropped_in_silence(firewalled):
    firewall, database = firewalled
    with database.read(), database.read(), database.read():
        pass
    firewall.forget()
    with database.read() as connection:
        assert connection.exec_driver_sql("SHOW transaction_isolation").scalar() == "repeatable read"


def test_checking_a_connection_costs_no_round_trip(firewalled):
    firewall, database = firewalled
    for _ in range(2):
        before = firewall.messages
        with database.write() as connection:
            connection.exec_driver_sql("SELECT 1")
    assert firewall.messages - before <= len(["BEGIN", "SELECT 1", "COMMIT"])
