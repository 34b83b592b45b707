"""Merges a crawl's top-level options with its `sites` entries."""

from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from silkline.model.links import Link
from silkline.model.robots_txt import product_token
from silkline.model.urls import site_name
from silkline.rules.login_schema import Login
from silkline.rules.patterns import UrlPattern, found_in
from silkline.rules.schema import Limits, NetworkOptions, Politeness, Render, Rule, SiteEntry, SiteOptions
from silkline.rules.section import ConfigSection

_Section = TypeVar("_Section", bound=ConfigSection)


@dataclass(frozen=True)
class SitePolicy:
    """The effective options for a site: the crawl's, overridden by each `sites` entry that covers the site."""

    rules: dict[str, Rule]  # by key path: "rules[0]", "sites.gov.example.rules[0]"
    deny: list[UrlPattern]
    limits: Limits
    rates: dict[str, float]  # rate limits, by the domain whose sites share each one; "" is the whole crawl
    politeness: Politeness
    network: NetworkOptions  # its headers come only from `sites` entries
    crawl_headers: dict[str, str]
    render: Render
    login: Login | None = None

    @classmethod
    def from_options(cls, options: SiteOptions) -> "SitePolicy":
        return cls(
            rules=named_rules(options),
            deny=options.deny,
            limits=options.limits,
            rates={"": options.limits.rate} if options.limits.rate else {},
            politeness=options.politeness,
            network=options.network.model_copy(update={"headers": {}}),
            crawl_headers=options.network.headers,
            render=options.render,
        )

    def with_entry(self, domain: str, entry: SiteEntry) -> "SitePolicy":
        """Return this policy with the `sites` entry for `domain` applied.

        `rules` are replaced; `deny`, `allow` and `headers` are extended; other keys are overridden one by one.
        """
        added = {
            "allow": self.network.allow + entry.network.allow,
            "headers": self.network.headers | entry.network.headers,
        }
        return SitePolicy(
            rules=named_rules(entry, domain) if "rules" in entry.model_fields_set else self.rules,
            deny=self.deny + entry.deny,
            limits=_merged(self.limits, entry.limits),
            rates=self.rates | ({domain: entry.limits.rate} if entry.limits.rate else {}),
            politeness=_merged(self.politeness, entry.politeness),
            network=_merged(self.network, entry.network).model_copy(update=added),
            crawl_headers=self.crawl_headers,
            render=entry.render if "render" in entry.model_fields_set else self.render,
            login=entry.login or self.login,
        )

    def render_mode(self, link: Link) -> Render:
        """Return `render` of the rules that led to `link`, or for a seed of those that match it, or of the site."""
        rules = (
            (rule for name in link.rules if (rule := self.rules.get(name)))
            if link.rules
            else (rule for rule in self.rules.values() if rule.render and found_in(rule.follow, link.url.href))
        )
        return next((rule.render for rule in rules if rule.render), self.render)

    @cached_property
    def user_agent(self) -> str:
        agent, contact = self.politeness.user_agent, self.politeness.contact
        return f"{agent} (+{contact})" if contact else agent

    @cached_property
    def token(self) -> str:
        """The user agent's product token, which robots.txt groups are matched against."""
        return product_token(self.politeness.user_agent)


def named_rules(options: SiteOptions, domain: str | None = None) -> dict[str, Rule]:
    """Key the rules by their path in the crawl file, such as `rules[0]`."""
    prefix = f"sites.{site_name(domain)}." if domain else ""
    return {f"{prefix}rules[{n}]": rule for n, rule in enumerate(options.rules)}


def _merged(section: _Section, by: _Section) -> _Section:
    return section.model_copy(update={name: getattr(by, name) for name in by.model_fields_set})
