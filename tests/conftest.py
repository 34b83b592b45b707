import os
import signal
from contextlib import closing

import pytest

from silkline.readers.reader_pool import ReaderPool
from silkline.stores.database import Database
from tests.servers import NotInstalled, OpenSearch, Postgres, SearchProxy
from tests.simulation import Simulation
from tests.support.local_web import Web
from tests.support.product import Project
from tests.support.scrapy_project import ScrapyProject


def pytest_configure():
    # A shell's background job ignores Ctrl-C, and so would every process that the tests stop with it.
    if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Each group runs in one process, so a class's or a module's fixtures are made once, and OpenSearch starts once."""
    for item in items:
        fixtures_and_parameters = f"{item.fixturenames} {item.name.partition('[')[2]}"
        is_served = "opensearch" in fixtures_and_parameters or "elasticsearch" in fixtures_and_parameters
        item.add_marker(pytest.mark.xdist_group("opensearch" if is_served else item.parent.nodeid))


@pytest.fixture
def web():
    with Web() as web:
        yield web


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path)
    yield project
    project.close()


@pytest.fixture(scope="module")
def module_web():
    with Web() as web:
        yield web


@pytest.fixture(scope="module")
def module_project(tmp_path_factory):
    """For one crawl that the tests of a module share."""
    with closing(Project(tmp_path_factory.mktemp("project"))) as project:
        yield project


@pytest.fixture(scope="module")
def readers():
    """A pool whose readers have little memory."""
    with closing(ReaderPool(memory=500_000_000)) as readers:
        yield readers


@pytest.fixture
def scrapy_project(project):
    return ScrapyProject(project)


def unavailable(reason):
    """Skips a test that lacks something on this machine. In CI that is a failure."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def started(server_class):
    try:
        return server_class()
    except NotInstalled as missing:
        return unavailable(str(missing))


@pytest.fixture(scope="session")
def postgres():
    """Shared by the tests of one process: a test that stops it must start it again."""
    with started(Postgres) as server:
        yield server


@pytest.fixture(scope="session")
def opensearch():
    with started(OpenSearch) as server:
        yield server


@pytest.fixture(scope="session")
def elasticsearch_url(request):
    """The real Elasticsearch that SILKLINE_TEST_ELASTICSEARCH names, or else OpenSearch passing for one."""
    if url := os.environ.get("SILKLINE_TEST_ELASTICSEARCH"):
        yield url
    else:
        with SearchProxy(request.getfixturevalue("opensearch").url) as proxy:
            yield proxy.url


DATABASES = ["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)]


def new_database(request, folder):
    if request.param == "sqlite":
        return Database.in_file(folder / "crawl.db")
    return Database.on_server(request.getfixturevalue("postgres").new_database())


@pytest.fixture(params=DATABASES)
def database(request, tmp_path):
    """Runs a test on both databases, as `sim` does."""
    with closing(new_database(request, tmp_path)) as database:
        yield database


@pytest.fixture
def sim(database, tmp_path):
    return Simulation(database, tmp_path)


@pytest.fixture(scope="class", params=DATABASES)
def class_sim(request, tmp_path_factory):
    """Like `sim`, but shared by the tests of a class."""
    folder = tmp_path_factory.mktemp("sim")
    with closing(new_database(request, folder)) as database:
        yield Simulation(database, folder)


@pytest.fixture
def sqlite_sim(tmp_path):
    """Like `sim`, but on SQLite only."""
    with closing(Database.in_file(tmp_path / "crawl.db")) as database:
        yield Simulation(database, tmp_path)
