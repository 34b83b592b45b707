"""What an edit of the crawl file changes in a stored crawl."""

import pytest

from silkline.errors import SilklineError
from silkline.model.fetches import Outcome
from silkline.model.links import Retry, State
from tests.simulation import redirect

BRANCHES = {"/": ["/a", "/b"], "/a": ["/a1", "/a2"], "/b": ["/b1"], "/a1": ["/a11"]}


class TestEdits:
    @pytest.mark.parametrize(
        "narrow", [{"rules": [{"follow": "/[ab]$"}]}, {"deny": [r"\d"]}, {"limits": {"depth": 1}}], ids=str
    )
    def test_widening_takes_up_what_was_rejected_and_refetches_nothing(self, sim, narrow):
        sim.web = BRANCHES
        assert sim.restart(**narrow).run() == ["/", "/a", "/b"]
        assert sim.restart().run() == ["/a1", "/a2", "/b1", "/a11"]

    def test_narrowing_drops_queued_links_and_what_lies_behind_a_denied_page(self, sim):
        sim.web = BRANCHES
        sim.restart().run(most=3)
        assert sim.restart(deny=["/a$", "/b1"]).run() == []
        assert sim.fate("/a")[0] == "stored"
        assert sim.fate("/b1") == ("rejected", "deny matches '/b1'")
        assert sim.fate("/a1") == ("rejected", "the seeds no longer lead to it")
        assert sim.restart().run() == ["/a1", "/a2", "/b1", "/a11"]

    def test_a_new_order_applies_to_the_queue(self, sim):
        sim.web = BRANCHES
        sim.restart().run(most=2)
        assert sim.restart(order="depth").run(most=1) == ["/a1"]

    def test_an_added_seed_brings_its_site_into_scope(self, sim):
        sim.web = {"/": ["http://b.test/known"]}
        sim.restart().run()
        assert set(sim.restart(seeds=["http://a.test/", "http://b.test/"]).run()) == {
            "http://b.test/",
            "http://b.test/known",
        }

    def test_a_removed_seed_takes_its_queue_with_it(self, sim):
        sim.web = BRANCHES
        sim.restart().run(most=1)
        assert sim.restart(seeds=["http://b.test/"]).run() == ["http://b.test/"]

    def test_a_moved_seed_stays_in_scope_after_an_edit(self, sim):
        sim.web = {"/": redirect("http://new.test/"), "http://new.test/": ["/a"]}
        sim.restart(limits={"depth": 0}).run()
        assert sim.restart().run() == ["http://new.test/a"]

    def test_refusals_that_an_edit_may_cure_are_tried_again_only_then(self, sim):
        large, missing = Outcome(State.SKIPPED, "too large", Retry.ON_EDIT), Outcome(State.FAILED, "HTTP 404")
        sim.web = {"/": ["/large", "/missing"], "/large": large, "/missing": missing}
        sim.restart().run()
        assert sim.restart().run() == []
        assert sim.restart(limits={"body": "50MB"}).run() == ["/large"]

    def test_an_edit_waits_for_the_running_crawl_to_stop(self, sim):
        sim.restart()
        with pytest.raises(SilklineError, match="another version of its crawl file"):
            sim.join(deny=["x"])

    def test_links_into_a_moved_seeds_site_survive_an_edit(self, sim):
        sim.web = {"/": ["http://new.test/x"], "/old": redirect("http://new.test/"), "http://new.test/x": ["/child"]}
        seeds = ["http://a.test/", "http://a.test/old"]
        sim.restart(seeds=seeds, limits={"depth": 1}).run()
        assert sim.restart(seeds=seeds).run() == ["http://new.test/child"]
