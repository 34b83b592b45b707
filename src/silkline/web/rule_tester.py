"""The rule tester: shows how the current crawl file would treat a link, without fetching anything."""

import time
from contextlib import suppress
from typing import Any

from silkline.errors import UsageError
from silkline.model.links import Edge, Link, State, Verdict
from silkline.model.robots_txt import RobotsRules, product_token
from silkline.model.urls import Url
from silkline.rules.expansion import Expansion
from silkline.rules.patterns import found_in
from silkline.rules.plugin_loader import load_link_filters
from silkline.rules.policy import SitePolicy
from silkline.rules.seed_survey import SeedSurvey
from silkline.rules.values import from_environment
from silkline.stores.store import Transaction
from silkline.web.watched import CrawlContext


def try_rules(crawl: CrawlContext, url: Url, found_on: Url | None, anchor: str) -> dict[str, Any]:
    """Return the verdict on `url`, the patterns that match it, and what the store knows about it."""
    if anchor and not found_on:
        raise UsageError("Link filters judge anchor text together with the page that holds the link. Give that too.")
    policy, expansion = crawl.file.policy(url.site), Expansion(crawl.file, load_link_filters(crawl.file), time.time)
    is_seed, depth, known = False, 0, {"state": "unknown", "state_reason": None, "robots_allow": None}
    for seed in crawl.file.seeds():
        expansion.scope.seed_sites.add(seed.site)
        is_seed |= seed.key == url.key
    if crawl.store:
        with crawl.store.read() as transaction:
            digests = transaction.crawl.config_digests()
            if SeedSurvey(crawl.file).starts_with(digests.seed_count, digests.seeds_digest):
                expansion.scope.seed_sites |= transaction.sites.seeded()  # includes the seeds' redirect targets
            parent = found_on and transaction.reports.link(found_on)
            depth, known = (parent.depth or 0) if parent else 0, _stored_facts(transaction, policy, url)
    if is_seed:
        verdict = expansion.judge_seed(url)
    elif found_on:
        verdict = expansion.judge(Link(0, found_on, State.STORED, depth), Edge(url, anchor))
    else:
        prospect = expansion.predict_outcome(url)
        reason = prospect.removeprefix("it would be rejected: ")
        verdict = Verdict(reason == prospect, reason)
    return {
        "url": url.href,
        "accepted": verdict.accepted,
        "reason": verdict.reason,
        "in_scope": expansion.scope.contains(url.site),
        "deny": [{"pattern": each.source, "matches": found_in(each, url.href)} for each in policy.deny],
        "rules": _rules(policy, url, found_on),
        **known,
    }


def _rules(policy: SitePolicy, url: Url, found_on: Url | None) -> list[dict[str, Any]]:
    return [
        {
            "name": name,
            "from": rule.source and rule.source.source,
            "from_matches": found_in(rule.source, found_on.href) if rule.source and found_on else None,
            "follow": rule.follow.source,
            "follow_matches": found_in(rule.follow, url.href),
            "kind": rule.kind,
            "fields": list(rule.fields),
        }
        for name, rule in policy.rules.items()
    ]


def _stored_facts(transaction: Transaction, policy: SitePolicy, url: Url) -> dict[str, Any]:
    """Return the URL's stored state, and whether the stored robots.txt allows it."""
    link, robots = transaction.reports.link(url), transaction.robots.get(url.origin).body
    allowed = None
    with suppress(ValueError):  # the user agent names an environment variable that is unset here
        token = product_token(from_environment(policy.politeness.user_agent))
        allowed = None if robots is None else RobotsRules(robots, token).allows(url.href)
    return {"state": link.state if link else "unknown", "state_reason": link and link.reason, "robots_allow": allowed}
