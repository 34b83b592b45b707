"""Link expansion: decides which discovered links enter the frontier, and records the reason."""

import re
import threading
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import lru_cache

from silkline.content.dates import latest_day_in_path
from silkline.content.media_types import media_kind, type_by_name
from silkline.model.links import MEDIA, Edge, Link, Relation, Verdict
from silkline.model.urls import Url, are_related_sites, enclosing_domains, site_name
from silkline.plugins import FoundLink, LinkFilter
from silkline.rules.account_links import is_login_form, is_logout_text, is_logout_url
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.examples import example_urls
from silkline.rules.patterns import SlowPattern, found_in
from silkline.rules.plugin_loader import Loaded
from silkline.rules.policy import SitePolicy
from silkline.rules.schema import FieldSelector, Rule
from silkline.rules.units import format_duration
from silkline.text import one_line

_NON_PAGE_EXTENSION = re.compile(
    r"/[^/:]*\.(jpe?g|png|gif|webp|avif|svg|ico|bmp|tiff?|mp[34]|m4[av]|wav|ogg|flac|avi|mov|mkv|webm|wmv"
    r"|zip|(?<!\.xml\.)gz|tgz|bz2|xz|7z|rar|tar|iso|dmg|exe|msi|apk|deb|rpm|css|woff2?|ttf|otf)$",
    re.I,
)
_IN_SCOPE = Verdict(True, "in scope")
_NOFOLLOW = Verdict(False, "every link to it is marked nofollow")
_EMBEDDED_MEDIA = Verdict(True, "a page shows it", MEDIA)
_LOGS_OUT = Verdict(False, "it would log the crawl out")
_LISTING_RELATIONS = {
    Relation.SITEMAP: ("sitemaps", "robots.txt names it as a sitemap"),
    Relation.PART: ("sitemaps", "a sitemap index names it"),
    Relation.FEED: ("feeds", "a page names it as its feed"),
}
_SAME_DEPTH_RELATIONS = (Relation.REDIRECT, Relation.PART)
_DAY_SECONDS = 86_400

FilterVerdicts = dict[FoundLink, Verdict | None]


class Scope:
    """The sites that a crawl may enter. `entries` is the crawl file's `scope`: "seeds", "web" or site keys."""

    def __init__(self, entries: list[str]) -> None:
        self.follows_seeds = "seeds" in entries
        self.is_web = "web" in entries
        self._domains = frozenset(entries) - {"seeds", "web"}
        self.seed_sites: set[str] = set()  # the sites of the seeds and of their redirect targets

    def contains(self, site: str) -> bool:
        return self.is_web or (self.follows_seeds and site in self.seed_sites) or self.names_explicitly(site)

    def names_explicitly(self, site: str) -> bool:
        """Decide whether `scope` explicitly names `site` or a domain above it."""
        return bool(self._domains) and not self._domains.isdisjoint(enclosing_domains(site))


class Expansion:
    """Accepts or rejects links by scope, `deny`, limits, rules and link filters, in that order.

    A link is judged by the policy of its own site, not that of the page that links to it.
    """

    def __init__(
        self, crawl_file: CrawlFile, filters: Sequence[Loaded[LinkFilter]], clock: Callable[[], float]
    ) -> None:
        self.scope = Scope(crawl_file.options.scope)
        self._crawl_file = crawl_file
        self.has_filters = bool(filters)
        self._filters = filters
        self._filter_lock = threading.Lock()  # committing and settling have a thread each, and a plugin needs no lock
        self._sources = crawl_file.options.links_from
        self._clock = clock
        self._examples = {url.key for url in example_urls(crawl_file)}
        # Cached: most of a page's links recur on neighbouring pages, and all of them have the same source.
        self._denial = lru_cache(maxsize=16_384)(self._find_denial)
        self._rules_from = lru_cache(maxsize=64)(self._find_rules_from)

    def judge_seed(self, url: Url) -> Verdict:
        return self._url_refusal(url, is_seed=True) or Verdict(True, "a seed")

    def judge_added(self, url: Url) -> Verdict:
        """Judge a URL that the user's code has added, with no page to have found it on."""
        return self._scope_refusal(url) or self._url_refusal(url) or Verdict(True, "added by the spider")

    def judge_example(self, url: Url) -> Verdict:
        """Judge the URL of a topic example, which is exempt from the scope but does not widen it."""
        return self._url_refusal(url) or Verdict(True, "an example of the topic")

    def judge(self, source: Link, edge: Edge, filtered: FilterVerdicts | None = None) -> Verdict:
        """Judge the link `edge`, found on the page `source`. The link filters' answers are kept in `filtered`."""
        url, depth = edge.url, depth_through(source, edge)
        seed_moved = depth == 0 and self.scope.follows_seeds and edge.relation is Relation.REDIRECT
        example_moved = edge.relation is Relation.REDIRECT and not self._examples.isdisjoint(
            (source.url.key, *source.via)
        )
        if refusal := (None if seed_moved or example_moved else self._scope_refusal(url)) or self._url_refusal(url):
            return refusal
        redirected = edge.relation is Relation.REDIRECT
        if redirected:  # the target inherits the rules that accepted the redirecting URL
            verdict = Verdict(True, "the target of a redirect", source.kind, source.rules)
        elif edge.relation in _LISTING_RELATIONS:
            return self._judge_listing(edge, depth)
        elif edge.relation is Relation.MEDIA:  # embedded in its page, so rules and depth do not apply
            verdict = _EMBEDDED_MEDIA
        else:
            verdict = self._judge_anchor(source, edge, depth)
        if verdict.accepted and self._filters and depth:
            found = FoundLink(
                url=url.href, text=edge.text, parent_url=source.url.href, depth=depth, redirected=redirected
            )
            filtered = {} if filtered is None else filtered
            if found not in filtered:
                with self._filter_lock:
                    filtered[found] = self._filter_refusal(found)
            return filtered[found] or verdict
        return verdict

    def age_refusal(self, edge: Edge) -> Verdict | None:
        """Return a rejection if the link's sitemap or feed date is older than `limits.max_age`."""
        max_age = self._crawl_file.policy(edge.url.site).limits.max_age
        if (
            max_age
            and edge.modified
            and edge.modified < self._clock() - max_age - _DAY_SECONDS * (edge.modified % _DAY_SECONDS == 0)
        ):
            return Verdict(False, f"a sitemap or feed dates it before limits.max_age ({format_duration(max_age)})")
        return None

    def may_frame(self, page: Url, url: Url) -> bool:
        """Decide whether the frame at `url` may be inlined into `page`.

        With `scope: web` only related sites qualify, because adverts would be in scope too.
        """
        in_scope = url.site == page.site or (
            are_related_sites(page, url) if self.scope.is_web else self.scope.contains(url.site)
        )
        return in_scope and not self._url_refusal(url)

    def may_request(self, url: Url) -> bool:
        """Decide whether a page's script may request `url`."""
        return not self._url_refusal(url)

    def predict_outcome(self, url: Url) -> str:
        """Describe how a link to `url` would be judged, going by the URL alone."""
        policy = self._crawl_file.policy(url.site)
        if refusal := self._scope_refusal(url) or self._url_refusal(url) or self._url_age_refusal(policy, url):
            return f"it would be rejected: {refusal.reason}"
        if not policy.rules:
            verdict = self._judge_by_extension(url)
            return "a link to it would be followed" if verdict.accepted else f"it would be rejected: {verdict.reason}"
        for name, rule in policy.rules.items():
            if found_in(rule.follow, url.href):
                return f"{name} would follow a link to it" + (
                    f" from a page that matches {rule.source}" if rule.source else ""
                )
        return "it would be rejected: no rule's follow matches it"

    def _scope_refusal(self, url: Url) -> Verdict | None:
        return None if self.scope.contains(url.site) else Verdict(False, f"{site_name(url.site)} is out of scope")

    def _judge_anchor(self, source: Link, edge: Edge, depth: int) -> Verdict:
        policy = self._crawl_file.policy(edge.url.site)
        if edge.relation is Relation.NOFOLLOW:
            return _NOFOLLOW
        if edge.relation is Relation.TEXT and "text" not in self._sources:
            return Verdict(False, "it is written in a page's text, which links_from leaves out")
        if policy.login and is_logout_text(edge.text):
            return _LOGS_OUT
        if policy.rules:  # a sitemap or feed entry has no source page to match "from"
            verdict = self._judge_by_rules(None if edge.relation is Relation.ENTRY else source.url, edge.url)
        else:
            verdict = self._judge_by_extension(edge.url)
        if verdict.accepted and policy.limits.depth is not None and depth > policy.limits.depth:
            return Verdict(False, f"deeper than limits.depth ({policy.limits.depth})")
        if not verdict.accepted:
            return verdict
        return (self.age_refusal(edge) if edge.modified else self._url_age_refusal(policy, edge.url)) or verdict

    def _judge_listing(self, edge: Edge, depth: int) -> Verdict:
        """Judge a link to a sitemap or a feed. Rules and link filters select pages, so they do not apply."""
        (kind, reason), max_depth = (
            _LISTING_RELATIONS[edge.relation],
            self._crawl_file.policy(edge.url.site).limits.depth,
        )
        if kind not in self._sources and edge.relation is not Relation.PART:
            return Verdict(False, f"links_from leaves out {kind}")
        if max_depth is not None and depth + 1 > max_depth:
            return Verdict(False, f"its entries would be deeper than limits.depth ({max_depth})")
        return self.age_refusal(edge) or Verdict(True, reason)

    def _judge_by_extension(self, url: Url) -> Verdict:
        media = self._crawl_file.options.media
        if (refusal := _file_type_refusal(url)) and media and media_kind(type_by_name(url.path)) in media:
            return _IN_SCOPE._replace(kind=MEDIA)
        return refusal or _IN_SCOPE

    def _judge_by_rules(self, source: Url | None, url: Url) -> Verdict:
        try:
            candidates = self._rules_from(source and source.href, url.site)
            matched = {name: rule for name, rule in candidates if rule.follow.matches(url.href)}
        except SlowPattern as slow:
            return Verdict(False, str(slow))
        if matched:
            name, first = next(iter(matched.items()))
            kind = next((rule.kind for rule in matched.values() if rule.kind), None)
            return Verdict(True, f"{name} follows {first.follow}", kind, tuple(matched))
        if not candidates:
            return Verdict(False, 'the page that links to it matches no rule\'s "from"')
        patterns = ", ".join(str(rule.follow) for _, rule in candidates)
        return Verdict(False, f"matches no rule{' for the page that links to it' if source else ''}: {patterns[:300]}")

    def _find_rules_from(self, source: str | None, site: str) -> list[tuple[str, Rule]]:
        rules = self._crawl_file.policy(site).rules.items()
        return [(name, rule) for name, rule in rules if not (rule.source and source) or found_in(rule.source, source)]

    def _url_refusal(self, url: Url, *, is_seed: bool = False) -> Verdict | None:
        """Return a rejection that applies wherever the URL was found: its length, login links or `deny`."""
        policy = self._crawl_file.policy(url.site)
        if len(url.href) > policy.limits.url_length:
            return Verdict(False, f"longer than limits.url_length ({policy.limits.url_length})")
        if policy.login and not is_seed and is_logout_url(policy.login, url):
            return _LOGS_OUT
        if policy.login and not is_seed and is_login_form(policy.login, url):
            return Verdict(False, "it is the login form")
        return self._denial(url) if policy.deny else None

    def _find_denial(self, url: Url) -> Verdict | None:
        try:
            denial = next(
                (pattern for pattern in self._crawl_file.policy(url.site).deny if pattern.matches(url.href)), None
            )
        except SlowPattern as slow:
            return Verdict(False, str(slow))
        return Verdict(False, f"deny matches {denial}") if denial else None

    def _url_age_refusal(self, policy: SitePolicy, url: Url) -> Verdict | None:
        max_age = policy.limits.max_age
        if not max_age or not (day := latest_day_in_path(url.path)):
            return None
        too_old = day < datetime.fromtimestamp(max(self._clock() - max_age, 0), UTC).date()
        return (
            Verdict(False, f"its URL dates it before limits.max_age ({format_duration(max_age)})") if too_old else None
        )

    def _filter_refusal(self, found: FoundLink) -> Verdict | None:
        for loaded in self._filters:
            try:
                reason = loaded.plugin.reject(found)
            except (Exception, SystemExit) as error:
                return Verdict(False, loaded.record_failure("link filter", found.url, error))
            if reason:
                return Verdict(False, f"the link filter {loaded.name}: {one_line(str(reason))[:300]}")
        return None


def depth_through(source: Link, edge: Edge) -> int:
    """Return the depth of a link that is reached from `source` through `edge`.

    Redirects and sitemap indexes add no depth, so depth 0 covers the seeds and their redirect targets.
    """
    assert source.depth is not None
    return source.depth + (edge.relation not in _SAME_DEPTH_RELATIONS)


def fields_for(policy: SitePolicy, link: Link) -> dict[str, FieldSelector]:
    """Return the field selectors of the rules that accepted `link`.

    If those rules have none, as for a seed, use every rule whose `follow` matches the URL.
    """
    rules = [policy.rules[name] for name in link.rules if name in policy.rules and policy.rules[name].fields]
    rules = rules or [rule for rule in policy.rules.values() if rule.fields and found_in(rule.follow, link.url.href)]
    fields: dict[str, FieldSelector] = {}
    for rule in rules:
        fields |= {name: selector for name, selector in rule.fields.items() if name not in fields}
    return fields


def _file_type_refusal(url: Url) -> Verdict | None:
    file = _NON_PAGE_EXTENSION.search(url.path)
    return Verdict(False, f"a .{file[1].lower()} file is not a page") if file else None
