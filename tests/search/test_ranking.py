"""Ranking matches, and folding duplicates into their original."""

from silkline.search.ranking import PageFacts, SearchMatch, rank
from silkline.search.words import MAX_ANCHORS_PER_SITE, anchor_texts


def test_anchor_texts_count_once_per_site_and_are_capped():
    assert anchor_texts([("a", "Shop"), ("a", "shop"), ("b", "Shop")]) == ["shop", "shop"]
    assert len(anchor_texts([*(("a", f"text {n}") for n in range(999)), ("b", "other")])) == MAX_ANCHORS_PER_SITE + 1


def match(number, bm25, of=None, kind=None):
    return SearchMatch(
        PageFacts(number, f"/{number}", "", None, None, [], "text/html", of and f"/{of}", kind), bm25, 0.0
    )


def test_duplicates_fold_into_their_original():
    matches = [match(1, 5), match(2, 2, 1, "near"), match(3, 9, 2, "partial")]  # a chain
    matches += [match(4, 8, 99, "exact"), match(5, 7, 99, "near")]  # their original does not match
    matches += [match(6, 6, 99, "partial"), match(7, 5, 99, "partial")]
    assert [(each.page.url, each.score, each.duplicates) for each in rank(matches, ["w"], {}, {}, {})] == [
        *(("/1", 9, ["/3", "/2"]), ("/4", 8, ["/5"]), ("/6", 6, []), ("/7", 5, []))
    ]


def test_pagerank_and_clicks_never_outweigh_much_better_content():
    ranked = rank([match(1, 1.0), match(2, 2.5), match(3, 1.1)], ["w"], {1: 1e9, 2: 0.0}, {1: 10**9}, {1: 10**9})
    assert [each.page.link_id for each in ranked] == [2, 1, 3]


def test_a_partial_duplicate_that_matches_far_better_is_shown_too():
    whole, part = (
        PageFacts(n, f"/{n}", "", None, None, [], "", *copy) for n, copy in enumerate([(None, None), ("/0", "partial")])
    )
    for score, shown in ((1.5, ["/0"]), (3.0, ["/1", "/0"])):
        ranked = rank([SearchMatch(whole, 1.0, 0), SearchMatch(part, score, 0)], ["a"], {}, {}, {})
        assert [each.page.url for each in ranked] == shown
