"""The detector, through its Python API."""

import random
from concurrent.futures import ThreadPoolExecutor
from itertools import permutations

import pytest

from silkline.deduplicator import Deduplicator
from silkline.errors import StoreError, UsageError
from silkline.pipelines.dedup.keys import MAX_POSTINGS
from tests.support.local_web import paragraphs, words


def chinese(key, count):
    rng = random.Random(key)

    def clause():
        return "".join(chr(rng.randrange(0x4E00, 0x5200)) for _ in range(rng.randint(6, 14)))

    return [f"{clause()}，{clause()}。{clause()}，{clause()}，{clause()}。" for _ in range(count)]


def reworded(paragraph):
    return (
        paragraph.replace(paragraph.split()[12], "also")
        if " " in paragraph
        else "也" + paragraph[1:].replace("，", ",")
    )


REPRINTS = {
    "same": (lambda text, other: text, {"exact"}),
    "reworded": (lambda text, other: list(map(reworded, text)), {"near", "partial"}),
    "head and tail": (lambda text, other: [other[0], *text[3:-3], other[1]], {"partial"}),
    "middle": (lambda text, other: [*text[:4], other[0], *text[9:]], {"partial"}),
    "merged": (lambda text, other: [" ".join(text[4:8]), " ".join(text[8:11])], {"partial"}),
    "one page of three": (lambda text, other: text[6:12], {"partial"}),
    "short branch": (lambda text, other: text[-3:], {"partial"}),
}


@pytest.fixture
def texts():
    with Deduplicator() as texts:
        yield texts


def lines(parts):
    return "\n".join(parts)


def verdicts(texts):
    return {each.id: (each.original, each.kind) for each in texts}


@pytest.mark.parametrize("language", [paragraphs, chinese])
@pytest.mark.parametrize("name", REPRINTS)
@pytest.mark.parametrize("order", [("whole", "copy"), ("copy", "whole")])
def test_a_reprint_is_found_whichever_comes_first(texts, language, name, order):
    (make, kinds), whole = REPRINTS[name], language("whole", 18)
    given = {"whole": whole, "copy": make(whole, language("other", 2))}
    for id in order:
        texts.add(id, lines(given[id]), title=f"Headline of {id}")
    [found] = texts
    equal = name in ("same", "reworded")
    assert (found.original, found.id) == (order if equal else ("whole", "copy"))
    assert found.kind in kinds


@pytest.mark.parametrize("language", [paragraphs, chinese])
def test_a_quotation_makes_no_duplicate(texts, language):
    whole = language("whole", 18)
    texts.add("whole", lines(whole))
    texts.add("quoting", lines([*language("own", 3), whole[5]]))
    texts.add("only the quotation", whole[5])
    assert list(texts) == []


def test_every_order_of_arrival_leads_to_the_whole():
    whole = paragraphs("whole", 12)
    given = {"whole": whole, "half": whole[:6], "half again": whole[:6], "quarter": whole[:3]}
    for order in permutations(given):
        with Deduplicator() as texts:
            for id in order:
                texts.add(id, lines(given[id]))
            found = verdicts(texts)
        assert found.keys() == given.keys() - {"whole"}
        assert sorted(kind for _, kind in found.values()) == ["exact", "partial", "partial"]


def test_case_width_and_spacing_make_no_difference(texts):
    text = lines(paragraphs("x", 2))
    texts.add("a", text + " 12")
    assert texts.add("b", text.upper().replace(" ", "\u00a0 ") + " １２").kind == "exact"


def test_a_changed_text_is_not_a_copy_of_its_earlier_self_and_frees_its_copies(texts):
    old = paragraphs("old", 8)
    for id in "abc":
        texts.add(id, lines(old))
    assert texts.add("a", lines([*old, "One more line."])) is None
    assert verdicts(texts) == {"b": ("a", "near"), "c": ("b", "exact")}
    texts.add("a", lines(paragraphs("new", 8)))
    assert verdicts(texts) == {"c": ("b", "exact")}
    assert texts.add("d", lines(paragraphs("new", 8))).original == "a"
    texts.remove("b")
    assert (texts.get("b"), texts.get("c"), texts.get("never added")) == (None, None, None)


def test_a_long_notice_on_every_page_carries_no_weight(texts):
    notice = paragraphs("notice", 8)
    for n in range(8):
        texts.add(f"http://a.test/{n}", lines([words(f"own {n}", 30), *notice]), title=f"Notice {n}")
    assert list(texts) == []
    story = paragraphs("story", 3)
    texts.add("http://b.test/story", lines(story), title="Story")
    assert texts.add("http://a.test/story", lines([*story, *notice]), title="Story").kind == "near"


def test_many_copies_under_one_headline_are_no_boilerplate(texts):
    story = paragraphs("story", 5)
    for n in range(3 * MAX_POSTINGS):
        texts.add(f"http://a.test/story?{n}", lines([*story, f"Read {n} times."]), title="Story")
    assert {original for original, _ in verdicts(texts).values()} == {"http://a.test/story?0"}
    assert len(verdicts(texts)) == 3 * MAX_POSTINGS - 1


def test_reference_pages_of_one_shape_are_no_duplicates(texts):
    for thing in ("kettle", "ladder"):
        text = [f"{paragraph} This holds for any {thing}." for paragraph in paragraphs("shape", 6)]
        texts.add(f"http://a.test/{thing}", lines(text), title=f"Mend a {thing}")
    assert list(texts) == []


def test_a_brief_text_is_a_copy_only_under_the_same_title(texts):
    for id, title in (("a", "Harbour"), ("b", "Quay"), ("c", "Harbour")):
        texts.add(id, "Photograph by the staff.", title=title)
    assert verdicts(texts) == {"c": ("a", "exact")}


@pytest.mark.parametrize("text", ["", " \n", "...", "\0\1\2", "\ud800", "a", "😀" * 50, "word " * 100_000])
def test_an_odd_text_duplicates_itself_only_if_it_has_letters(texts, text):
    texts.add("a", text)
    assert bool(texts.add("b", text)) == any(map(str.isalpha, text))


def test_wrong_arguments_raise_clear_errors(texts):
    with pytest.raises(TypeError, match="not bytes"):
        texts.add("a", b"text")
    with pytest.raises(TypeError, match="id must be a str"):
        texts.add(1, "text")
    with pytest.raises(UsageError, match="SQLite file"):
        Deduplicator("mysql://localhost/texts")


def test_the_index_outlives_its_process_and_collections_are_apart(tmp_path):
    text, path = lines(paragraphs("x", 4)), tmp_path / "new" / "texts.db"
    with Deduplicator(path) as texts:
        texts.add("a", text)
    with Deduplicator(path) as texts, Deduplicator(path, name="other") as other:
        assert (texts.add("b", text).original, other.add("b", text)) == ("a", None)


@pytest.mark.slow
def test_copies_added_concurrently_are_detected(postgres):
    url = postgres.new_database()

    def add_all(writer):
        with Deduplicator(url) as texts:
            for n in range(40):
                texts.add(f"{writer} {n}", lines(paragraphs(n, 4)))

    with ThreadPoolExecutor() as pool:
        list(pool.map(add_all, "abc"))
    with Deduplicator(url) as texts:
        assert len(list(texts)) == 80


def test_a_folder_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "taken").touch()
    with pytest.raises(StoreError, match="taken cannot be made"):
        Deduplicator(tmp_path / "taken" / "texts.db")
