"""Runs the `test` examples of a crawl file's rules."""

from collections.abc import Iterator

from silkline.model.urls import Url, site_name
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.messages import key_path
from silkline.rules.patterns import SlowPattern
from silkline.rules.policy import SitePolicy
from silkline.rules.schema import Rule
from silkline.rules.yaml_source import Location


def run_rule_tests(crawl_file: CrawlFile) -> Iterator[str | None]:
    """Yield a failure message, or None for a pass, for each test URL.

    A URL matches a rule when `follow` matches it and no `deny` pattern does.
    """
    for location, rule in _rules(crawl_file):
        for expected, urls in (("match", rule.test.match), ("skip", rule.test.skip)):
            for position, url in enumerate(urls):
                problem = _problem(crawl_file.policy(url.site), rule, url, expected)
                place = crawl_file.source.place((*location, "test", expected, position))
                yield problem and f"{place}: {key_path(location)} should {expected} {url.href}, but {problem}."


def _rules(crawl_file: CrawlFile) -> Iterator[tuple[Location, Rule]]:
    options, domains_as_written = crawl_file.options, crawl_file.source.data.get("sites") or {}
    yield from ((("rules", n), rule) for n, rule in enumerate(options.rules))
    for domain, entry in zip(domains_as_written, options.sites.values(), strict=True):
        yield from ((("sites", domain, "rules", n), rule) for n, rule in enumerate(entry.rules))


def _problem(policy: SitePolicy, rule: Rule, url: Url, expected: str) -> str | None:
    try:
        denial = next((pattern for pattern in policy.deny if pattern.matches(url.href)), None)
        follows = rule.follow.matches(url.href)
    except SlowPattern as slow:
        return str(slow)
    applies = any(rule is each for each in policy.rules.values())
    if expected == "skip":
        return f"follow {rule.follow} matches it" if follows and applies and not denial else None
    if not follows:
        return f"follow {rule.follow} does not match it"
    if not applies:
        return f"other rules than this one hold on {site_name(url.site)}"
    return f"deny {denial} rejects it" if denial else None
