"""Loads and validates a crawl file, and computes the digests that detect edits to it."""

import json
from collections.abc import Iterator, Sequence
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pydantic import ValidationError

from silkline.errors import UsageError
from silkline.model.fingerprints import FINGERPRINT_VERSION
from silkline.model.stored_cookies import Cookie
from silkline.model.urls import Url, enclosing_domains, site_name
from silkline.rules.login_schema import Login
from silkline.rules.messages import usage_error
from silkline.rules.policy import SitePolicy
from silkline.rules.saved_sessions import read_browser_state
from silkline.rules.schema import CrawlOptions, SeedSource, StopAfter, Stores
from silkline.rules.section import ConfigSection
from silkline.rules.seeds import read_seed_file
from silkline.rules.yaml_source import YamlSource

_SETTING_NAMES = {
    "name": "SILKLINE_NAME",
    "store": "SILKLINE_LINKS",
    "weight": "SILKLINE_WEIGHT",
    "politeness": "USER_AGENT",
}


class CrawlFile:
    """A validated crawl file, with the effective policy for each site.

    Raises UsageError, with the file, the line and the likely fix, for any mistake in the file.
    With `fetching=False`, environment variables that only requests need may be unset.
    """

    obeys_robots = True
    _scratch_folder: TemporaryDirectory[str] | None = None

    def __init__(self, path: Path, *, fetching: bool = True) -> None:
        self.path = path
        self.folder = path.absolute().parent
        if path.parts[:1] in (("http:",), ("https:",)):
            raise UsageError(
                "This command takes a crawl file, not a URL. `silkline crawl URL` saves one, named after the site."
            )
        if not isinstance((source := YamlSource(path)).data, dict):
            raise UsageError(f'{path}:1: a crawl file needs at least a line such as "seeds: [https://example.com/]".')
        self._validate(source, fetching=fetching)

    def _validate(self, source: YamlSource, *, fetching: bool) -> None:
        self.source = source
        try:
            context = {"folder": self.folder, "fetching": fetching}
            self._set_options(CrawlOptions.model_validate(self.source.data, context=context))
        except ValidationError as error:
            raise usage_error(self.source, CrawlOptions, error) from None

    def _set_options(self, options: CrawlOptions) -> None:
        self.options = options
        self.name = options.name or self._default_name()
        self._policies = {"": SitePolicy.from_options(self.options)}
        for domain in sorted(self.options.sites):  # a domain sorts before its subdomains
            self._policies[domain] = self.policy(domain).with_entry(domain, self.options.sites[domain])

    def _default_name(self) -> str:
        return self.path.stem

    def for_child(self) -> bytes:
        """Return what a child process needs on its standard input, besides `path`, to load this configuration."""
        return b""

    @property
    def data_folder(self) -> Path:
        return Path(self._scratch_folder.name) if self._scratch_folder else self.folder / "silkline-data" / self.name

    @property
    def is_scratch(self) -> bool:
        return self._scratch_folder is not None

    def make_scratch(self) -> None:
        """Turn the crawl into one that fetches only what it is asked to, and keeps nothing, to try out single URLs."""
        self._scratch_folder = TemporaryDirectory(prefix="silkline-", ignore_cleanup_errors=True)
        plugins = self.options.plugins.model_copy(update={"page_sinks": [], "listeners": []})
        self.options = self.options.model_copy(
            update={"store": Stores(), "stop_after": StopAfter(), "plugins": plugins}
        )

    def policy(self, site: str) -> SitePolicy:
        """Return the policy of the most specific `sites` entry that covers `site`, or else the crawl's own."""
        if len(self._policies) > 1:
            for domain in enclosing_domains(site):
                if domain in self._policies:
                    return self._policies[domain]
        return self._policies[""]

    def policies(self) -> list[SitePolicy]:
        return list(self._policies.values())

    def logins(self) -> dict[str, Login]:
        return {domain: entry.login for domain, entry in self.options.sites.items() if entry.login}

    def saved_cookies(self) -> list[Cookie]:
        """Read the cookies from the session files that the logins name."""
        cookies = []
        for domain, login in self.logins().items():
            for path in filter(None, (login.browser_state, login.cookies)):
                session = read_browser_state(path)
                if not (session.cookies_for(domain) or session.local_storage):
                    raise UsageError(f"{path} holds no cookie for {site_name(domain)}.")
                cookies += session.cookies_for(domain)
        return cookies

    def cap_rate(self, rate: float) -> None:
        """Lower the crawl-wide request rate limit to at most `rate`."""
        for policy in self._policies.values():
            policy.rates[""] = min(policy.rates.get("", rate), rate)

    def seeds(self) -> Iterator[Url]:
        """Yield the seeds. Seed files are streamed on each call, so a long one is never held in memory."""
        for position, seed in enumerate(self.options.seeds):
            if seed.url:
                yield seed.url
            elif seed.file and seed.file.is_file():
                yield from read_seed_file(seed.file)
            else:
                raise UsageError(f"{self.source.place(('seeds', position))}: there is no seed file at {seed.file}.")

    def judging_digest(self, plugins: Sequence[object]) -> str:
        """Hash the options, other than the seeds, that decide which links are accepted."""
        by_domain = {
            domain: [
                {name: _dump(rule, "source", "follow", "kind") for name, rule in policy.rules.items()},
                [pattern.source for pattern in policy.deny],
                _dump(policy.limits, "depth", "pages_per_site", "max_age", "url_length"),
                *([_dump(policy.login, "logout"), policy.login.form and policy.login.form.url] if policy.login else []),
            ]
            for domain, policy in self._policies.items()
        }
        exempt = _dump(self.options.traps, "exempt")
        sources = sorted(self.options.links_from)
        return _digest(
            [self.options.scope, self.options.order, plugins, exempt, sources, _without_redundant_sites(by_domain)]
        )

    def access_digest(self) -> str:
        """Hash the options that can make a refused request succeed, or turn one response into a different page."""
        by_domain = {
            domain: [
                policy.token,
                policy.limits.body,
                policy.crawl_headers,
                _dump(policy.network, "allow", "headers", "proxy"),
                *([_dump(policy.login, "basic", "headers", "form")] if policy.login else []),
                [policy.render, {name: rule.render for name, rule in policy.rules.items() if rule.render}],
                self.options.cloaking,
            ]
            for domain, policy in self._policies.items()
        }
        return _digest([_without_redundant_sites(by_domain), self.saved_cookies()])

    def planning_digest(self) -> str:
        """Hash the options that schedule revisits."""
        return _digest([_dump(self.options.recrawl, "min", "max"), self.options.traffic.model_dump()])

    def reading_digest(self) -> str:
        """Hash the options that decide what is extracted from a page and how the page is labelled."""
        rules = {name: rule for policy in self.policies() for name, rule in policy.rules.items()}
        fields = {
            name: _dump(rule, "source", "follow", "fields", "kind")
            for name, rule in rules.items()
            if rule.fields or rule.kind
        }
        dedup = self.options.dedup
        labelling = [FINGERPRINT_VERSION, sorted(dedup.stages), sorted(dedup.hide), dedup.prefer]
        return _digest([self.options.extraction, fields, labelling])


class _WithoutSeeds(CrawlOptions):
    seeds: list[SeedSource] = []  # noqa: RUF012


class ProjectCrawl(CrawlFile):
    """Stands in for a crawl file when a Scrapy project runs its own spider.

    `options` holds crawl-file keys, taken from the project's settings.
    """

    def __init__(self, options: dict[str, Any], *, obeys_robots: bool) -> None:
        self.path = Path("scrapy.cfg")
        self.folder = Path.cwd()
        self.obeys_robots = obeys_robots
        try:
            self._set_options(_WithoutSeeds.model_validate(options))
        except ValidationError as error:
            problem = error.errors()[0]
            cause = problem.get("ctx", {}).get("error", problem["msg"])
            raise UsageError(f"{_SETTING_NAMES[str(problem['loc'][0])]}: {cause}") from None


def _dump(section: ConfigSection, *keys: str) -> dict[str, Any]:
    return section.model_dump(mode="json", include=set(keys))


def _without_redundant_sites(by_domain: dict[str, Any]) -> dict[str, Any]:
    """Drop the `sites` entries if all equal the top level, so that adding one for a delay keeps the digest."""
    return by_domain if any(value != by_domain[""] for value in by_domain.values()) else {"": by_domain[""]}


def _digest(value: object) -> str:
    return sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
