"""The schema of the crawl-file sections that steer scheduling: `topic`, `recrawl` and `traffic`."""

import re
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from silkline.model.links import Traffic
from silkline.rules import values
from silkline.rules.section import ConfigSection, Many
from silkline.rules.units import Duration, Rate


class ExampleSource(ConfigSection):
    """One topic example: a URL, or the path of a file or a folder."""

    url: values.WebUrl | None = None
    file: values.LocalPath | None = None

    @model_validator(mode="before")
    @classmethod
    def _url_or_file(cls, data: object) -> object:
        return data if isinstance(data, dict) else {"url" if "://" in str(data) else "file": data}

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.url is None) == (self.file is None):
            raise ValueError("expected a URL, or the path of a file or a folder.")
        return self


class Examples(ConfigSection):
    """`topic.examples`: pages that are known to be on or off topic."""

    relevant: Many[ExampleSource] = []
    irrelevant: Many[ExampleSource] = []

    @model_validator(mode="before")
    @classmethod
    def _require_mapping(cls, data: object) -> object:
        if not isinstance(data, dict):
            raise ValueError("list them under relevant or irrelevant, as in {relevant: [page.html]}.")
        return data

    @model_validator(mode="after")
    def _check_disjoint(self) -> Self:
        if both := next((each for each in self.relevant if each in self.irrelevant), None):
            raise ValueError(f"{both.url.href if both.url else both.file} is both relevant and irrelevant.")
        return self

    def all(self) -> list[tuple[ExampleSource, bool]]:
        """Return every example, paired with whether it is relevant."""
        return [*((each, True) for each in self.relevant), *((each, False) for each in self.irrelevant)]


class TopicOptions(ConfigSection):
    """`topic`: what a focused crawl looks for, and how far it follows off-topic pages."""

    keywords: Many[values.Phrase] = []
    examples: Examples = Field(default_factory=Examples)
    language: Many[values.LanguageTag] = []
    region: Many[values.Phrase] = []
    focus: Literal["soft", "hard"] = "soft"
    tunnel: values.Count = Field(default=2, le=100)

    @property
    def max_detour(self) -> int | None:
        """The maximum number of consecutive off-topic pages whose links are followed; None for no limit."""
        return self.tunnel if self.focus == "hard" else None

    @model_validator(mode="before")
    @classmethod
    def _require_mapping(cls, data: object) -> object:
        if not isinstance(data, dict):
            raise ValueError("say what these are, as in {keywords: [battery, lithium]}.")
        return data

    @field_validator("keywords", "language", "region", mode="before")
    @classmethod
    def _split_at_commas(cls, value: object) -> object:
        """Split entries at commas: YAML reads `keywords: a, b`, or a list with Chinese commas, as one string."""
        entries = (
            re.split("[,，、]", each) if isinstance(each, str) else [each]
            for each in (value if isinstance(value, list) else [value])
        )
        return [entry for some in entries for entry in some if not isinstance(entry, str) or entry.strip()]

    @model_validator(mode="after")
    def _tunnel_is_for_hard_focus(self) -> Self:
        if "tunnel" in self.model_fields_set and self.focus != "hard":
            raise ValueError('tunnel goes with "focus: hard". Soft focus follows every link in its turn.')
        return self


class Recrawl(ConfigSection):
    """`recrawl`: the bounds on revisit intervals, and the request budget for revisits."""

    min: Duration = Field(default=300.0, gt=0)
    max: Duration = Field(default=30 * 86400.0, gt=0)
    budget: Rate | None = Field(default=None, gt=0)

    @model_validator(mode="after")
    def _check_bounds(self) -> Self:
        if self.min > self.max:
            raise ValueError("min is more than max. Unless they are set, they are 5m and 30d.")
        return self


class Share(ConfigSection):
    """The bounds on one traffic type's fraction of a site's requests."""

    min: float = Field(default=0.02, ge=0, le=1)
    max: float = Field(default=1.0, ge=0, le=1)

    @model_validator(mode="after")
    def _check_bounds(self) -> Self:
        if self.min > self.max and "min" in self.model_fields_set:
            raise ValueError("min is more than max.")
        return self


class Shares(ConfigSection):
    """`traffic`: each traffic type's share of a site's requests."""

    coverage_get: Share = Field(default_factory=Share)
    coverage_chk: Share = Field(default_factory=Share)
    freshness_get: Share = Field(default_factory=Share)
    freshness_chk: Share = Field(default_factory=Share)
    update_chk: Share = Field(default_factory=Share)

    def by_type(self) -> dict[Traffic, Share]:
        return {traffic: getattr(self, traffic.name.lower()) for traffic in Traffic}

    @model_validator(mode="after")
    def _check_total(self) -> Self:
        if sum(min(share.min, share.max) for share in self.by_type().values()) > 1 + 1e-9:
            raise ValueError("the least shares add up to more than 1. A type that is not named has 0.02.")
        return self
