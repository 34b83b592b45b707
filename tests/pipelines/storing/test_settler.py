"""What must hold although a fetch's site update, its commit and its settling may be transactions of their own."""

from unittest import mock

import pytest

from silkline.errors import UsageError
from silkline.model.fetches import Outcome
from silkline.model.links import Retry, State
from silkline.schedulers.grading.topic_judge import TopicJudge
from tests.support.local_web import article

HOURLY = {"min": "1h", "max": "1h"}
on_postgresql = pytest.mark.parametrize("database", [pytest.param("postgresql", marks=pytest.mark.slow)], indirect=True)


def test_a_hub_may_gain_a_link_to_another_site(sim):
    sim.web = {"/": ["/a"]}
    sim.restart(scope=["web"], recrawl=HOURLY).run()
    sim.now += 7200
    sim.web = {"/": ["/a", "http://b.test/new"]}
    assert "http://b.test/new" in sim.restart(scope=["web"], recrawl=HOURLY).run()
    assert sim.link("/").state == "stored"


def test_the_late_result_of_a_revoked_lease_leaves_its_site_alone(sim):
    frozen = sim.restart().frontier
    [for_robots] = sim.turn().leases
    sim.now += 30
    sim.frontier, sim.web = sim.join(), {"/": ["/a"]}
    sim.answer(sim.lease())
    sim.answer([for_robots], frozen, Outcome(State.FAILED, "timed out", Retry.SOON), status=None)
    assert [lease.url.path for lease in sim.turn().leases] == ["/a"]


def test_a_check_that_was_leased_meanwhile_is_not_made_due_again(sim):
    sim.restart(recrawl=HOURLY).run()
    with sim.store.write() as transaction:
        [check] = transaction.checks.upcoming(sim.now, 1)
    sim.now += 7200
    [lease] = sim.restart(recrawl=HOURLY).lease()
    with sim.store.write() as transaction:
        transaction.checks.reschedule([check])
        assert transaction.checks.by_id([lease.link.id])[lease.link.id].due_at is None


def test_a_resumed_worker_fits_its_classifier_before_it_leases(sim):
    sim.web, topic = {"/": article("Harbours")}, {"keywords": ["harbour"]}
    sim.restart(topic=topic).run()
    with mock.patch.object(TopicJudge, "fit", autospec=True, side_effect=TopicJudge.fit) as fit:
        sim.restart(topic=topic)
    assert fit.called


@on_postgresql
def test_a_crawl_file_that_has_lost_its_search_server_settles_nothing(sim):
    sim.restart()
    sim.commit(sim.fetches_of(sim.lease()))
    with sim.store.write() as transaction:
        transaction.crawl.save_config_digests(transaction.crawl.config_digests()._replace(search_index="pages"))
    sim.now += 30
    with pytest.raises(UsageError, match="on a search server"):
        sim.join()
    assert sim.stored() == []
