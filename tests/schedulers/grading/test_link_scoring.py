"""Scoring a queued link, with the link model or by its URL pattern."""

from functools import reduce
from itertools import count

import pytest

from silkline.plugins import Evidence, PageText, PendingLink, Topic
from silkline.schedulers.grading.link_evidence import from_parent, merge, pack_evidence, unpack_evidence
from silkline.schedulers.grading.link_model import LinkModel
from silkline.schedulers.grading.pattern_yield import PatternYield

KEYS = count()


def parent(anchor="more", value=0.5, nearby="", detour=0):
    return from_parent(key=next(KEYS), anchor=anchor, nearby=nearby, value=value, detour=detour)


def link(*parents, url="https://example.com/1", depth=1, **pattern):
    return PendingLink(url=url, depth=depth, evidence=reduce(merge, parents or [parent()]), **pattern)


def prefers(scorer, better, worse):
    first, second = scorer.score([better, worse])
    return 1 >= first > second >= 0


@pytest.fixture
def model():
    return LinkModel(Topic(keywords=["honey", "蜂蜜"], places=["France"]))


@pytest.mark.parametrize(
    "better",
    [
        link(parent("Honey prices")),
        link(parent("今年的蜂蜜价格")),
        link(parent(nearby="all about honey")),
        link(url="https://example.com/raw-honey.html"),
        link(url="https://example.com/%E8%9C%82%E8%9C%9C"),
        link(url="https://example.fr/1"),
        link(parent(value=0.9)),
        link(parent(), parent(value=1)),
        link(pattern="/*", pattern_fetches=10, pattern_value=9),
    ],
)
def test_an_untrained_model_prefers_keywords_regions_and_good_parents(model, better):
    assert prefers(model, better, link())


@pytest.mark.parametrize(
    ("on", "off", "words"),
    [
        ("The queen leads the swarm", "The express is late", ("swarm", "express")),
        ("蜂王产卵", "列车晚点", ("蜂王", "列车")),
    ],
)
def test_the_words_of_on_topic_pages_count_before_any_such_link_is_fetched(model, on, off, words):
    model.update_vocabulary([PageText(url="https://example.com/", title="", text=text) for text in (on, off)], [1, 0])
    assert prefers(model, link(parent(words[0])), link())
    assert prefers(model, link(), link(parent(words[1])))


def test_fetches_overrule_the_prior_and_explain_says_so(model):
    shop, diary = link(parent("honey"), url="https://example.com/shop/1"), link(url="https://example.com/diary/1")
    assert prefers(model, shop, diary)
    assert model.explain(shop)[0].startswith("a keyword in its anchor text (+")
    for _ in range(30):
        model.learn([shop, diary], [0, 1])
    assert prefers(model, diary, shop)
    assert model.explain(diary)[0].startswith('the URL word "diary" (+')


def test_empty_batches_and_links_with_no_parent(model):
    model.learn([], [])
    assert model.score([]) == []
    assert 0 < model.score([PendingLink(url="https://example.com/", depth=0)])[0] < 1


def test_workers_share_what_they_learn():
    first, second, restarted = (LinkModel(Topic()) for _ in range(3))
    diary, notes = link(url="https://example.com/diary"), link(url="https://example.com/notes")
    first.learn([diary] * 5, [1] * 5)
    second.learn([notes] * 5, [1] * 5)
    stored = second.sync_weights(first.sync_weights(None, workers=2), workers=2)
    assert first.sync_weights(stored, workers=2) == restarted.sync_weights(stored) == stored  # nothing is added twice
    assert first.score([diary, notes]) == second.score([diary, notes]) == restarted.score([diary, notes])
    assert prefers(restarted, diary, link())
    assert prefers(restarted, notes, link())


def test_evidence_stays_small_and_keeps_the_best_parent():
    parents = [parent(f"{n}蜂" * 200, value=0.25, nearby="蜜\n" * 500) for n in range(1000)]
    assert len(pack_evidence(reduce(merge, parents))) <= 461
    evidence = reduce(merge, [*parents[:500], parent("best", 0.75, "its words"), *parents[500:]], Evidence())
    assert unpack_evidence(pack_evidence(evidence)) == evidence
    assert (evidence.parents, evidence.total_value, evidence.best_value) == (1001, 250.75, 0.75)
    assert (evidence.anchors[0], evidence.nearby) == ("best", "its words")
    assert merge(evidence, parents[-1]) == evidence


def test_a_detour_is_counted_along_the_best_route():
    far = parent(value=0.1, detour=2)
    assert (far.detour, merge(far, parent(value=0.1)).detour, merge(far, parent(value=0.9, detour=2)).detour) == (
        3,
        1,
        0,
    )


def test_with_no_topic_untried_and_high_yield_patterns_go_first():
    fruitful, barren = (link(pattern_fetches=20, pattern_value=value) for value in (20, 2))
    assert prefers(PatternYield(), fruitful, link())
    assert prefers(PatternYield(), link(depth=5), barren)
    assert prefers(PatternYield(), link(), link(depth=2))
    assert PatternYield().explain(barren)[0] == "2 of 20 URLs like it gave a new, good page"
