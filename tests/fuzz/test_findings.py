"""Input that once broke a parser, and a few rounds of the fuzzer itself."""

import json

import pytest

from silkline.content.dates import parse_date
from silkline.content.listings import read_listing
from silkline.errors import UsageError
from silkline.rules.patterns import compile_regex
from silkline.rules.saved_sessions import read_browser_state
from tests.fuzz.mutation import mutated
from tests.fuzz.targets import TARGETS, URL


@pytest.mark.parametrize("name", TARGETS)
def test_a_parser_takes_damaged_input(name, tmp_path):
    """Each target has assertions of its own."""
    run, samples = TARGETS[name]
    for data in [*samples, *(mutated(samples, seed)[:5000] for seed in range(15))]:
        run(data, tmp_path)


@pytest.mark.parametrize("reference", ["&#55357;&#56832;", "&#xd800;", "&#x110000;"])
def test_an_invalid_character_reference_is_dropped_from_a_feed(reference):
    items = f"<item><title>Caf&#233;{reference}</title><link>/1{reference}</link></item><item><link>/2</link></item>"
    edges = read_listing(URL, "text/xml", f"<rss>{items}</rss>".encode(), 10_000).edges
    assert [(edge.url.path, edge.text) for edge in edges] == [("/1", "Café"), ("/2", "")]


def test_a_date_that_overflows_is_not_parsed():
    assert parse_date("9999-12-31T23:59:59-23:00") is None
    assert parse_date("2099-12-31T23:59:59Z") == "2099-12-31T23:59:59+00:00"


@pytest.mark.parametrize(
    "saved",
    [
        [{"domain": "a.test", "name": "a", "value": "b", "expires": 10**400}],
        {"cookies": [], "origins": [{"origin": None}]},
        {"cookies": [], "origins": [{"origin": "http://a.test", "localStorage": [{"name": "a", "value": {}}]}]},
    ],
)
def test_a_saved_session_with_wrong_values_is_refused(tmp_path, saved):
    (path := tmp_path / "state.json").write_text(json.dumps(saved))
    with pytest.raises(UsageError, match="expected a list of cookies"):
        read_browser_state(path)


@pytest.mark.parametrize(
    ("pattern", "why"),
    [("a{999999999}", "repeats"), ("(" * 2000 + ")" * 2000, "nest too deeply")],
    ids=["count", "depth"],
)
def test_a_pattern_that_cannot_be_compiled_within_bounds_is_refused(pattern, why):
    with pytest.raises(ValueError, match=why):
        compile_regex(pattern)
