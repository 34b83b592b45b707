"""Frequent paths, next clicks, unusual sessions and the session classifier."""

from collections import Counter
from random import Random

import pytest

from silkline.analytics.access_logs.paths import NextClicks, frequent_paths
from silkline.analytics.access_logs.readership import VisitReport, label_session
from silkline.errors import UsageError
from tests.support.access_logs import crawl_owl_pages, import_lines, run_command, session_lines, use_small_batches


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    use_small_batches(monkeypatch)


@pytest.fixture
def crawled(sqlite_sim):
    return crawl_owl_pages(sqlite_sim)


def test_frequent_paths_agree_with_a_brute_force_count():
    random = Random(1)
    sessions = [random.choices("abcd", [8, 4, 2, 1], k=random.randrange(9)) for _ in range(200)]
    runs = Counter(
        run for each in sessions for run in {tuple(each[a:z]) for a in range(9) for z in range(a + 2, len(each) + 1)}
    )
    assert frequent_paths(sessions, 25) == sorted(runs.items(), key=lambda run: (-run[1], len(run[0]), run[0]))[:25]


def test_a_click_repeated_in_a_session_counts_once():
    model = NextClicks(["abababab", "ac", "ac", "ac"])
    assert (model.after("a"), model.after("z")) == ([("c", 0.75), ("b", 0.25)], [])


def import_forty_usual_sessions_and_two_unusual(crawled):
    lines = session_lines(99, 0, *(f"/any/{n}" for n in range(80)), pause=1) + session_lines(
        98, 0, *["/a"] * 60, pause=5
    )
    for n in range(40):
        lines += session_lines(
            n, 100 + n, "/", *(f"/{'shop' if n % 2 else 'help'}/{page}" for page in range(n, n + 2 + n % 3))
        )
    import_lines(crawled, lines)


def test_unusual_sessions_are_listed_with_the_reason(crawled):
    import_forty_usual_sessions_and_two_unusual(crawled)
    unusual = {each["views"]: each["unusual"] for each in VisitReport(crawled.store).summary(10)["unusual"]}
    assert unusual.keys() == {80, 60}
    assert "many pages" in unusual[80]
    assert "many repeats" in unusual[60]


def test_the_session_classifier_learns_from_labels(crawled):
    import_forty_usual_sessions_and_two_unusual(crawled)

    def kind(session):
        return "buyer" if "/shop/" in session["urls"][1] else "stuck"

    taught = run_command(crawled, "visits", "--sessions", "--limit", 4, "--json")
    run_command(crawled, "visits", *(f"--label={each['id']}={kind(each)}" for each in taught))
    sessions = run_command(crawled, "visits", "--sessions", "--json")[:40]
    assert [each["label"] for each in sessions] == list(map(kind, sessions))
    assert [each["chance"] is None for each in sessions[:5]] == [True] * 4 + [False]

    import_lines(crawled, session_lines(39, 0, "/b"))  # an older file, in which the latest session began
    assert [each["labelled"] for each in VisitReport(crawled.store).summary(1)["classes"]] == [2, 2]
    label_session(crawled.store, taught[0]["id"], "")
    assert [each["labelled"] for each in VisitReport(crawled.store).summary(1)["classes"]] == [2, 1]
    with pytest.raises(UsageError, match="No session has the id"):
        label_session(crawled.store, taught[0]["id"] + "0", "buyer")
