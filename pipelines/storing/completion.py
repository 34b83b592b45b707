"""The last pipeline: clears a page for storing."""

from typing import Any

from silkline.model.fetches import Handling
from silkline.pipelines.page_pipeline import PagePipeline


class CompletionPipeline(PagePipeline):
    """Marks a page as kept. It is committed once Scrapy has finished with its response, feeds included."""

    async def process_page(self, handling: Handling, item: Any) -> None:
        handling.dropped = None
