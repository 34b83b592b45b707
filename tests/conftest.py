import os

import pytest

from silkline.stores.database import Database
from tests.product import Project
from tests.simulation import Simulation
from tests.web import Web


@pytest.fixture
def web():
    with Web() as web:
        yield web


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path)
    yield project
    project.close()


def unavailable(reason):
    """Skips a test that lacks something on this machine. In CI that is a failure."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


@pytest.fixture
def database(tmp_path):
    database = Database.in_file(tmp_path / "crawl.db")
    yield database
    database.close()


@pytest.fixture
def sim(database, tmp_path):
    return Simulation(database, tmp_path)
