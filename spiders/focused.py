"""The spider behind every silkline crawl."""

from collections.abc import AsyncIterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any, Self

from scrapy import Spider
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.settings import BaseSettings
from scrapy.utils.misc import load_object

from silkline.crawl.assembly import CrawlParts
from silkline.crawl.egg_files import on_disk
from silkline.crawl.project_settings import configure_crawler
from silkline.crawl.scrapy_settings import READING_MIDDLEWARES, install_components
from silkline.errors import UsageError
from silkline.fetching.component import build_or_exit, capacity_of
from silkline.middlewares.rendering.installation import require_browser
from silkline.rules.crawl_file import CrawlFile, ProjectCrawl


class FocusedSpider(Spider):
    """Crawls by a crawl file: `scrapy crawl focused -a config=FILE`. A subclass can override `parse_page`."""

    name = "focused"

    config: str | Path | None = None
    """The crawl file. `-a config=FILE` overrides it, and the setting SILKLINE_CONFIG stands in for it."""

    _silkline_parts: CrawlParts

    def parse_page(self, response: Response, page: dict[str, Any]) -> Any:
        """Handle a new or changed page, and return or yield any items and requests, as a callback does.

        `page` has the exported keys. It goes through the pipelines afterwards, and is stored.
        """

    async def parse(self, response: Response, **kwargs: Any) -> AsyncIterator[Any]:
        """Read any response as a page, without storing it, and yield the output of `parse_page` and the page.

        The crawl's own pages do not come here. `scrapy parse` calls it.
        """
        outputs: AsyncIterator[Any] = self._silkline_parts.link_requests.read_unleased(response)
        for path in reversed(READING_MIDDLEWARES):
            if middleware := self.crawler.get_spider_middleware(load_object(path)):
                outputs = middleware.process_spider_output(response, outputs)
        async for output in outputs:
            yield output

    @classmethod
    def update_settings(cls, settings: BaseSettings) -> None:
        install_components(settings)
        super().update_settings(settings)

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **arguments: Any) -> Self:
        parts = arguments.pop("_silkline_parts", None)
        spider = super().from_crawler(crawler, *args, **arguments)
        spider._silkline_parts = parts or build_or_exit(spider._build_parts)
        spider._silkline_parts.attach(crawler)
        return spider

    def _build_parts(self) -> CrawlParts:
        # `scrapy shell` has frozen the settings by now, and `scrapy parse` replaces `start`.
        is_trial = self.settings.frozen or type(self).start.__module__ == "scrapy.commands.parse"
        config = self.config or self.settings["SILKLINE_CONFIG"]
        if not (config or is_trial):
            raise UsageError(f"Name a crawl file: scrapy crawl {self.name} -a config=FILE")
        with on_disk(Path(config)) if config else nullcontext() as path:
            crawl_file = CrawlFile(path) if path else ProjectCrawl({}, obeys_robots=True)
            if is_trial:
                crawl_file.make_scratch()
            require_browser(crawl_file)
            configure_crawler(self.crawler, crawl_file)
            return CrawlParts(crawl_file, capacity_of(self.crawler), watch=_is_yes(getattr(self, "watch", "no")))


def _is_yes(argument: object) -> bool:
    if (word := str(argument).lower()) not in ("yes", "true", "1", "no", "false", "0"):
        raise UsageError(f'watch is "yes" or "no", not "{argument}".')
    return word in ("yes", "true", "1")
