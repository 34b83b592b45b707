"""What stands in for a crawl file when a Scrapy project brings its own spider."""

from pathlib import Path
from typing import Any

from pydantic import ValidationError

from silkline.errors import UsageError
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.schema import CrawlOptions, SeedSource

_SETTINGS = {
    "name": "SILKLINE_NAME",
    "store": "SILKLINE_LINKS",
    "weight": "SILKLINE_WEIGHT",
    "politeness": "USER_AGENT",
}


class _WithoutSeeds(CrawlOptions):
    seeds: list[SeedSource] = []  # noqa: RUF012


class ProjectCrawl(CrawlFile):
    """`options` are crawl-file keys, taken from the project's settings."""

    def __init__(self, options: dict[str, Any], *, obeys_robots: bool) -> None:
        self.path = Path("scrapy.cfg")
        self.folder = Path.cwd()
        self.obeys_robots = obeys_robots
        try:
            self._adopt(_WithoutSeeds.model_validate(options))
        except ValidationError as error:
            problem = error.errors()[0]
            cause = problem.get("ctx", {}).get("error", problem["msg"])
            raise UsageError(f"{_SETTINGS[str(problem['loc'][0])]}: {cause}") from None
