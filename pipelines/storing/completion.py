"""The last pipeline: clears a page for storing."""

from typing import Any

from silkline.fetching.component_errors import ComponentErrors
from silkline.fetching.page_items import PageItems
from silkline.model.fetches import Handling
from silkline.pipelines.page_pipeline import PagePipeline


class CompletionPipeline(PagePipeline):
    """Marks a page as kept. It is committed once Scrapy has finished with its response, feeds included."""

    def __init__(self, page_items: PageItems, component_errors: ComponentErrors) -> None:
        super().__init__(page_items)
        self._component_errors = component_errors

    async def process_page(self, handling: Handling, item: Any) -> None:
        handling.dropped = None
        if not handling.error:
            self._component_errors.record_success()
