"""Loading and validating a crawl file."""

import codecs
import json

import pytest

from silkline.errors import UsageError
from silkline.model.urls import site_key
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.rule_tests import run_rule_tests
from silkline.rules.units import parse_duration, parse_rate, parse_size

SEEDS = "seeds: [https://a.test/]\n"
CLEAN = "seeds:\n  - https://a.test/café\npoliteness:\n  delay: 2s\ndeny:\n  - '/übersicht/'\n"


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(text, **options):
        path = tmp_path.joinpath("news.yaml").relative_to(tmp_path)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return CrawlFile(path, **options)

    return load


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("rules:\n  - follow: a\n  - folow: b", 4, 'unknown key "folow" in rules[1]. Did you mean "follow"?'),
        ("delay: 1s", 2, 'unknown key "delay". Did you mean politeness.delay?'),
        ("limits:\n  deny: [a]", 3, "It belongs at the top level"),
        ("sites:\n  a.test:\n    limits: {dept: 1}", 4, 'Did you mean "depth"?'),
        ("network: {zzz: 1}", 2, "The keys here are allow, headers"),
        ("deny: [a]\norder: depth\ndeny: [b]", 4, '"deny" is repeated; it is also on line 2'),
        ("politeness:\n  delay: 2", 3, 'needs a unit. Did you mean "2s"?'),
        ("politeness:\n  delay: 5 minutes", 3, 'Did you mean "5m"?'),
        ("politeness:\n  delay: 1,5s", 3, "is not a duration"),
        ("politeness:\n  delay: -1s", 3, "is not a duration"),
        ("politeness:\n  connections: 0", 3, "must be greater than 0"),
        ("limits: {body: 5s}", 2, "is not a unit of size. Use one of B, KB"),
        ("limits: {rate: 5/sec}", 2, 'Did you mean "5/s"?'),
        ("limits: {depth: true}", 2, "is not a whole number"),
        ("deny:\n  - ok\n  - '(open'", 4, "Close the bracket"),
        ("deny: ['*.pdf']", 2, r"did you mean '.*\.pdf'?"),
        ('deny: ["\\d+"]', 2, "Put a pattern in single quotes"),
        ("deny: [‘/ads/’]", 2, "curly quotes"),
        ("rules:\n  - from: a", 3, '"follow" is missing in rules[0]'),
        ("rules:\n  - follow: a\n    fields: {by: .byline}", 4, "Did you mean {css: '.byline'}?"),
        ("rules:\n  - follow: a\n    fields: {by: {css: 'a::attr(href)'}}", 4, "{css: 'a', attr: href}"),
        ("rules:\n  - follow: a\n    fields: {by: {css: 'a[['}}", 4, "is not a CSS selector"),
        ("rules:\n  - follow: a\n    fields: {by: {xpath: '//['}}", 4, "is not XPath"),
        ("deny: ['^/ads/']", 2, "Did you mean '^https?://[^/]+/ads/'?"),
        ("user-agent: mybot", 2, "Did you mean politeness.user_agent?"),
        ("partition: {scheme: url, workers_per_host: 2}", 2, 'goes with "scheme: host"'),
        ("store: {api_key: k}", 2, "so it needs pages"),
        ("store: {pages: 'search:9200'}", 2, "expected a URL such as https://"),
        ("order: breath", 2, 'Did you mean "breadth"?'),
        ("scope: seed", 2, "is not a scope"),
        ("scope: [a.test/docs]", 2, 'Did you mean "a.test"?'),
        ("sites: {a.test: {}, www.a.test: {}}", 2, "the same site"),
        ("name: ../up", 2, "also names a folder"),
        ("network: {allow: [office]}", 2, "is not an IP address or range"),
        ("network: {ca_file: none.pem}", 2, "cannot be read"),
        ('network: {headers: {X-A: "a\\r\\nB: b"}}', 2, "must be one line"),
        ("network: {headers: {X-A: '${SILKLINE_UNSET}'}}", 2, "SILKLINE_UNSET is not set"),
        ("deny: &loop [*loop]", 1, "an alias holds itself"),
        ("deny: ['open\norder: depth", 2, "A quote is not closed"),
    ],
)
def test_a_mistake_gives_its_line_and_the_likely_fix(load, text, line, words):
    with pytest.raises(UsageError) as raised:
        load(SEEDS + text)
    assert str(raised.value).startswith(f"news.yaml:{line}: ")
    assert words in str(raised.value)
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize(
    "text", ["", "# nothing", "https://a.test/", "- a", "seeds: []", "seeds:", "seeds: [seeds.txt]", "order: depth"]
)
def test_a_file_without_seeds_says_so(load, text):
    with pytest.raises(UsageError, match="seeds"):
        load(text)


@pytest.mark.parametrize(
    "line", ["seeds: ['https://u:hunter2@a.test/']", SEEDS + "network: {proxy: 'socks5://u:hunter2@p'}"]
)
def test_errors_do_not_repeat_passwords(load, line):
    with pytest.raises(UsageError) as raised:
        load(line)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("  ", "\t").encode(),
        CLEAN.replace(" ", "\u00a0").encode(),
        ("---\n" + CLEAN + "rules:\n  # - follow: x\nlimits:\n\n\n").encode(),
        json.dumps(
            {"seeds": "https://a.test/café", "politeness": {"delay": "2 s"}, "deny": "/übersicht/"}, indent="\t"
        ),
    ],
)
def test_a_crawl_file_reads_the_same_however_it_was_saved(load, saved):
    assert load(saved).options.model_dump(mode="json") == load(CLEAN).options.model_dump(mode="json")


def test_tabs_may_stand_for_two_spaces(load):
    assert load(SEEDS + "rules:\n\t- from: a\n\t\tfollow: b\n").options.rules[0].follow.source == "b"


def test_durations_sizes_and_rates_are_parsed():
    assert [parse_duration(text) for text in ("0s", "200ms", "0.25s", "5m", "30d")] == [0, 0.2, 0.25, 300, 2_592_000]
    assert [parse_size(text) for text in ("20MB", "1.5 kb", "1MiB")] == [20_000_000, 1500, 1_048_576]
    assert [parse_rate(text) for text in ("25/s", "30/m")] == [25, 0.5]


def test_commands_that_fetch_nothing_do_without_secrets(load, monkeypatch):
    text = SEEDS + "network: {headers: {authorization: 'Bearer ${SILKLINE_TOKEN}'}}"
    assert load(text, fetching=False).name == "news"
    monkeypatch.setenv("SILKLINE_TOKEN", "abc")
    assert load(text).options.network.headers == {"Authorization": "Bearer abc"}


def test_site_entries_override_from_general_to_specific(load):
    crawl_file = load(
        SEEDS
        + """
rules: [{follow: top}]
deny: [a]
politeness: {delay: 2s, connections: 3}
limits: {rate: 9/s}
sites:
  docs.b.test: {deny: [c], rules: []}
  b.test: {deny: [b], politeness: {delay: 5s}, limits: {rate: 1/s}, rules: [{follow: own}]}
"""
    )
    other, wide, narrow = (crawl_file.policy(site_key(host)) for host in ("notb.test", "x.b.test", "docs.b.test"))
    assert [list(policy.rules) for policy in (other, wide, narrow)] == [["rules[0]"], ["sites.b.test.rules[0]"], []]
    assert [pattern.source for pattern in narrow.deny] == ["a", "b", "c"]
    assert (other.politeness.delay, narrow.politeness.delay, narrow.politeness.connections) == (2, 5, 3)
    assert narrow.rates == {"": 9, "test.b": 1}


def test_only_edits_that_can_matter_change_the_digest(load):
    def digest(text):
        return load(SEEDS + text).judging_digest([])

    assert digest("") == digest("politeness: {delay: 9s}\nstop_after: {pages: 5}\nlimits: {rate: 1/s}")
    assert digest("") != digest("limits: {depth: 0}")
    rules = "rules: [{follow: a}]\n"
    assert digest(rules) == digest(rules + "sites: {b.test: {politeness: {delay: 9s}}}")
    assert digest(rules + "sites: {b.test: {}}") != digest(rules + "sites: {b.test: {rules: []}}")


def test_rule_tests_name_what_went_wrong(load):
    crawl_file = load(
        SEEDS
        + """deny: [/ads/]
rules:
  - follow: '\\.html$'
    test:
      match: [https://a.test/a.html, https://a.test/a.htm, https://a.test/ads/a.html]
      skip:
        - https://a.test/ads/b.html
        - https://a.test/b.html
"""
    )
    assert list(run_rule_tests(crawl_file)) == [
        None,
        r"news.yaml:6: rules[0] should match https://a.test/a.htm, but follow '\.html$' does not match it.",
        "news.yaml:6: rules[0] should match https://a.test/ads/a.html, but deny '/ads/' rejects it.",
        None,
        r"news.yaml:9: rules[0] should skip https://a.test/b.html, but follow '\.html$' matches it.",
    ]
