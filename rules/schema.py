"""The schema of a crawl file. docs/crawl-file.md describes each key."""

import re
from importlib.util import find_spec
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from silkline import __version__
from silkline.model.fingerprints import Kind
from silkline.model.robots_txt import product_token
from silkline.model.urls import MAX_URL_LENGTH
from silkline.rules import values
from silkline.rules.login_schema import Login
from silkline.rules.patterns import Pattern
from silkline.rules.schedule_schema import Recrawl, Shares, TopicOptions
from silkline.rules.section import ConfigSection, Many
from silkline.rules.units import Duration, Fraction, Rate, Size

Render = Literal["auto", "always", "never"]
LinkSource = Literal["sitemaps", "feeds", "text"]


class SeedSource(ConfigSection):
    """One entry of `seeds`: a URL, or a file of URLs."""

    url: values.WebUrl | None = None
    file: values.LocalPath | None = None

    @model_validator(mode="before")
    @classmethod
    def _bare_url(cls, data: object) -> object:
        return data if isinstance(data, dict) else {"url": data}

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.url is None) == (self.file is None):
            raise ValueError("expected a URL, or {file: seeds.txt}.")
        return self


class FieldSelector(ConfigSection):
    """One entry of a rule's `fields`: how to extract a value from a page."""

    css: values.Css | None = None
    xpath: values.XPath | None = None
    regex: values.TextPattern | None = None
    attr: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _reject_bare_string(cls, data: object) -> object:
        if isinstance(data, str):
            raise ValueError(f"say what kind of selector this is. Did you mean {{css: '{data}'}}?")
        return data

    @model_validator(mode="after")
    def _one_selector(self) -> Self:
        if sum(map(bool, (self.css, self.xpath, self.regex))) != 1:
            raise ValueError("a field needs exactly one of css, xpath and regex.")
        if self.attr and not self.css:
            raise ValueError("attr goes with css. In XPath write /@name.")
        return self


class RuleTest(ConfigSection):
    """A rule's `test`: URLs that the rule must match, and URLs that it must skip."""

    match: Many[values.WebUrl] = []
    skip: Many[values.WebUrl] = []


class Rule(ConfigSection):
    """One entry of `rules`: which links to follow, from which pages, and what to extract."""

    source: Pattern | None = Field(default=None, alias="from")
    follow: Pattern
    kind: Literal["index", "detail"] | None = None
    fields: dict[str, FieldSelector] = {}
    test: RuleTest = Field(default_factory=RuleTest)
    render: Render | None = None


class Limits(ConfigSection):
    """`limits`: bounds on depth, page count, age, request rate and sizes."""

    depth: values.Count | None = None
    pages_per_site: values.Count | None = Field(default=None, gt=0)
    max_age: Duration | None = Field(default=None, gt=0)
    rate: Rate | None = Field(default=None, gt=0)
    body: Size = Field(default=20_000_000, gt=0)
    url_length: values.Count = Field(default=2048, gt=0, le=MAX_URL_LENGTH)


class StopAfter(ConfigSection):
    """`stop_after`: the conditions that end a run."""

    pages: values.Count | None = Field(default=None, gt=0)
    time: Duration | None = Field(default=None, gt=0)
    harvest_rate: Fraction | None = Field(default=None, gt=0, le=1)


class Politeness(ConfigSection):
    """`politeness`: the load on each site, and how the crawler identifies itself."""

    delay: Duration = 1.0
    connections: values.Count = Field(default=1, gt=0)
    user_agent: values.HeaderValue = f"silkline/{__version__}"
    contact: values.HeaderValue | None = None

    @field_validator("user_agent")
    @classmethod
    def _has_token(cls, user_agent: str) -> str:
        if not product_token(user_agent) and "${" not in user_agent:
            raise ValueError('a user agent starts with a name that robots.txt can match, such as "mybot/1.0".')
        return user_agent


class NetworkOptions(ConfigSection):
    """`network`: allowed address ranges, headers, proxy, TLS and timeout."""

    allow: Many[values.AddressRange] = []
    headers: dict[values.HeaderName, values.HeaderValue] = Field(default={}, repr=False)
    proxy: values.Proxy | None = Field(default=None, repr=False)
    ca_file: values.CaFile | None = None
    verify_tls: bool = True
    timeout: Duration = Field(default=30.0, gt=0)


class PluginUse(ConfigSection):
    """A plugin's name or dotted path, with its options."""

    use: str
    options: dict[str, Any] = {}

    @model_validator(mode="before")
    @classmethod
    def _bare_name(cls, data: object) -> object:
        return {"use": data} if isinstance(data, str) else data


class Plugins(ConfigSection):
    """`plugins`: the plugins of each kind."""

    link_filters: Many[PluginUse] = []
    page_sinks: Many[PluginUse] = []
    document_readers: Many[PluginUse] = Field(
        default_factory=lambda: [PluginUse(use=name) for name in ("pdf", "docx", "text")]
    )
    listeners: Many[PluginUse] = []
    link_scorer: PluginUse | None = None
    page_classifier: PluginUse = Field(default_factory=lambda: PluginUse(use="topic"))
    revisit_policy: PluginUse = Field(default_factory=lambda: PluginUse(use="chk"))


class Stores(ConfigSection):
    """`store`: the link database and the search server."""

    links: values.LinkStoreUrl | None = Field(default=None, repr=False)
    pages: values.PageStoreUrl | None = Field(default=None, repr=False)
    index: str | None = None
    api_key: values.HeaderValue | None = Field(default=None, repr=False)
    ca_file: values.CaFile | None = None

    @field_validator("index")
    @classmethod
    def _check_index_name(cls, index: str) -> str:
        if not re.fullmatch(r"[a-z0-9][a-z0-9._-]{0,199}", index):
            raise ValueError('an index is named with small letters, digits, ".", "-" and "_".')
        return index

    @model_validator(mode="after")
    def _require_pages(self) -> Self:
        if not self.pages and (given := sorted(self.model_fields_set - {"links"})):
            raise ValueError(f"{given[0]} is for a search server, so it needs pages.")
        return self


class Partition(ConfigSection):
    """`partition`: how links are divided among workers."""

    scheme: Literal["handoff", "host", "url"] = "handoff"
    workers_per_host: values.Count = Field(default=1, gt=0)
    max_handoffs: values.Count = 2

    @model_validator(mode="before")
    @classmethod
    def _bare_scheme(cls, data: object) -> object:
        return {"scheme": data} if isinstance(data, str) else data

    @model_validator(mode="after")
    def _check_scheme_keys(self) -> Self:
        for key, scheme in (("workers_per_host", "host"), ("max_handoffs", "handoff")):
            if key in self.model_fields_set and self.scheme != scheme:
                raise ValueError(f'{key} goes with "scheme: {scheme}".')
        return self


class Dedup(ConfigSection):
    """`dedup`: which kinds of duplicate are detected and hidden, and which domains are preferred as originals."""

    stages: Many[Kind] = list(Kind)
    hide: Many[Kind] = [Kind.EXACT, Kind.NEAR]
    prefer: Many[values.Domain] = []


class Traps(ConfigSection):
    """`traps`: URL patterns that are exempt from trap detection."""

    exempt: Many[Pattern] = []


class SiteOptions(ConfigSection):
    """The options that can be set for the whole crawl and overridden for a domain."""

    rules: Many[Rule] = []
    deny: Many[Pattern] = []
    limits: Limits = Field(default_factory=Limits)
    politeness: Politeness = Field(default_factory=Politeness)
    network: NetworkOptions = Field(default_factory=NetworkOptions)
    render: Render = "auto"


class SiteEntry(SiteOptions):
    """One entry of `sites`: the overrides for a domain and its subdomains."""

    login: Login | None = None


class CrawlOptions(SiteOptions):
    """The top level of a crawl file."""

    name: str | None = None
    seeds: Many[SeedSource] = Field(min_length=1)
    scope: Many[values.Domain] = Field(default=["seeds"], min_length=1)
    links_from: Many[LinkSource] = ["sitemaps", "feeds", "text"]
    stop_after: StopAfter = Field(default_factory=StopAfter)
    order: Literal["graded", "breadth", "depth", "pagerank"] = "graded"
    topic: TopicOptions | None = None
    extraction: Literal["fast", "precise"] = "fast"
    media: Many[Literal["images", "audio", "video"]] = []
    cloaking: Fraction = Field(default=0.0, ge=0, le=1)
    recrawl: Recrawl = Field(default_factory=Recrawl)
    traffic: Shares = Field(default_factory=Shares)
    dedup: Dedup = Field(default_factory=Dedup)
    traps: Traps = Field(default_factory=Traps)
    sites: dict[values.Domain, SiteEntry] = {}
    plugins: Plugins = Field(default_factory=Plugins)
    store: Stores = Field(default_factory=Stores)
    partition: Partition = Field(default_factory=Partition)
    weight: float = Field(default=1.0, ge=0.001, le=1000)
    reader_processes: int | None = Field(default=None, ge=1, le=256)
    scrapy: dict[values.SettingName, values.SettingValue] = Field(default={}, repr=False)

    @model_validator(mode="after")
    def _check_plugins_apply(self) -> Self:
        if self.plugins.link_scorer and self.order != "graded":
            raise ValueError(f'plugins.link_scorer goes with "order: graded", not {self.order}.')
        if "page_classifier" in self.plugins.model_fields_set and not self.topic:
            raise ValueError('plugins.page_classifier needs a topic. "topic: {}" will do.')
        return self

    @field_validator("name")
    @classmethod
    def _check_folder_name(cls, name: str) -> str:
        if not re.fullmatch(r"\w[\w .-]{0,99}", name):
            raise ValueError(f'"{name}" also names a folder. Use letters, digits, spaces, ".", "-" and "_".')
        return name

    @field_validator("scope", mode="before")
    @classmethod
    def _check_scope_keyword(cls, scope: object) -> object:
        if isinstance(scope, str) and "." not in scope and scope not in ("seeds", "web", "localhost"):
            raise ValueError(f'"{scope}" is not a scope. Write seeds, web, or a list such as [example.com].')
        return scope

    @field_validator("sites", mode="wrap")
    @classmethod
    def _each_domain_once(cls, sites: Any, validate: Any) -> Any:
        validated = validate(sites)
        if len(validated) < len(sites):
            raise ValueError("two of these name the same site; www. and capitals make no difference. Merge them.")
        return validated

    @field_validator("extraction")
    @classmethod
    def _is_installed(cls, extraction: str) -> str:
        if extraction == "precise" and find_spec("trafilatura") is None:
            raise ValueError('"precise" needs trafilatura. Install silkline with its extra "precise", or use "fast".')
        return extraction
