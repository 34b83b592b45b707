"""A crawl by Crawlee's ParselCrawler, with its default HTTP client and its queue in memory."""

import logging
import re
import sys
from collections.abc import Callable

import uvloop
from crawlee import ConcurrencySettings, RequestOptions, RequestTransformAction
from crawlee.crawlers import ParselCrawler, ParselCrawlingContext
from crawlee.storage_clients import MemoryStorageClient

from benchmarks.others.keeping import Keeper

CONNECTIONS_A_SITE = 4
PAGE = re.compile(r"[^#]*\.html(#|$)")


def once_each() -> Callable[[RequestOptions], RequestTransformAction]:
    """So that a page's many links into one other page make one request."""
    seen = set()

    def transform(options: RequestOptions) -> RequestTransformAction:
        url = options["url"].partition("#")[0]
        if url in seen:
            return "skip"
        seen.add(url)
        return "unchanged"

    return transform


async def crawl(keeper: Keeper, seeds: list[str]) -> None:
    async def handle(context: ParselCrawlingContext) -> None:
        body = await context.http_response.read()
        keeper.keep(context.request.url, lambda: body.decode(errors="replace"))
        # Not `same-domain`, which downloads the public suffix list.
        await context.enqueue_links(strategy="same-hostname", include=[PAGE], transform_request_function=once_each())

    tasks = CONNECTIONS_A_SITE * len(seeds)  # fixed, or it would slow down when it finds the CPU busy
    crawler = ParselCrawler(
        request_handler=handle,
        storage_client=MemoryStorageClient(),
        concurrency_settings=ConcurrencySettings(tasks, tasks, desired_concurrency=tasks),
        respect_robots_txt_file=True,
        use_session_pool=False,
        retry_on_blocked=False,
        configure_logging=False,
    )
    await crawler.run(seeds)


if __name__ == "__main__":
    logging.basicConfig(level=logging.WARNING)
    uvloop.run(crawl(Keeper(sys.argv[1]), sys.argv[2:]))
