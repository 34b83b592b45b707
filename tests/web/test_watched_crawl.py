"""The dashboard follows changes of the crawl file and of the store."""

from contextlib import closing

import pytest

from silkline.stores.database import Database
from tests.simulation import Simulation
from tests.support.dashboard_client import Dashboard
from tests.web.crawls import A, crawl_a_site, metrics, store_of


@pytest.mark.slow
def test_the_dashboard_survives_a_restart_of_postgresql(postgres, tmp_path, always_fresh):
    with closing(Database.on_server(postgres.new_database())) as database:
        sim = Simulation(database, tmp_path)
        sim.restart(store=store_of(sim))
    with Dashboard(sim.crawl_file.path) as dashboard:
        assert dashboard.api("status")["has_run"]
        postgres.stop()
        try:
            assert all("cannot be reached" in dashboard.page(each, 503) for each in ("/", "/metrics"))
        finally:
            postgres.start()
        assert dashboard.api("status")["states"]["queued"] == 1


@pytest.fixture
def path(sqlite_sim):
    """A crawl file that has never been crawled."""
    path = sqlite_sim.folder / "crawl.yaml"
    path.write_text(f"seeds: [{A}/]\nstore: {{links: 'sqlite:///crawl.db'}}")
    return path


@pytest.fixture
def dashboard(path, always_fresh):
    with Dashboard(path) as dashboard:
        yield dashboard


def test_before_the_first_crawl_every_page_works_and_no_store_is_made(sqlite_sim, path, dashboard):
    sim = sqlite_sim
    assert "Nothing has been fetched yet" in dashboard.page("/")
    assert all(dashboard.page(each, q="a", url=A) for each in ("/sites", "/search", "/url", "/rules"))
    assert metrics(dashboard)["silkline_links", "crawl", "stored"] == 0
    assert list(sim.folder.iterdir()) == [path]


def test_the_status_has_the_same_keys_before_and_after_the_first_crawl(sqlite_sim, dashboard):
    keys = dashboard.api("status").keys()
    crawl_a_site(sqlite_sim)
    assert dashboard.api("status").keys() == keys


def test_a_broken_crawl_file_is_reported_and_its_last_good_version_used(sqlite_sim, path, dashboard):
    good = crawl_a_site(sqlite_sim).read_text()
    assert not dashboard.api("rules", url=A + "/ads/2")["accepted"]
    for spoil in (lambda: path.write_text("seeds: *hunter2"), path.unlink):
        spoil()
        status = dashboard.api("status")
        assert (status["has_run"], "crawl.yaml" in status["file_problem"]) == (True, True)
        assert "hunter2" not in status["file_problem"]
        assert "its last good version is in use" in dashboard.page("/")
    path.write_text(good.replace("/ads/", "/offers/"))
    assert dashboard.api("rules", url=A + "/ads/2")["accepted"]
    assert dashboard.api("status")["file_problem"] is None


def test_an_edit_of_the_name_switches_to_that_crawl(sqlite_sim, path, dashboard):
    good = crawl_a_site(sqlite_sim).read_text()
    assert dashboard.api("status")["has_run"]
    path.write_text(good + "name: another\n")
    assert not dashboard.api("status")["has_run"]
    path.write_text(good)
    assert dashboard.api("status")["has_run"]


def test_a_store_that_is_deleted_damaged_and_made_again_is_followed(sqlite_sim, dashboard):
    sim = sqlite_sim
    crawl_a_site(sim)
    assert dashboard.api("status")["has_run"]
    sim.database.close()
    for file in sim.folder.glob("crawl.db*"):
        file.unlink()
    assert not dashboard.api("status")["has_run"]
    (sim.folder / "crawl.db").write_text("not a database, " * 100)
    assert all("is damaged" in dashboard.page(each, 503) for each in ("/", "/api/status", "/metrics"))
    (sim.folder / "crawl.db").unlink()
    sim.restart(store=store_of(sim))
    assert dashboard.api("status")["states"]["queued"] == 1
