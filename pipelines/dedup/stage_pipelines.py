"""The three stages of duplicate detection. Each pipeline adds its part to a page's fingerprint.

A page that a reader process has fingerprinted, and that nothing has changed since, passes as it is.
The verdict is left to verdicts.py, in the transaction that stores the page, so that no two workers miss each other.
"""

import asyncio
from typing import Any

from silkline.fetching.page_items import PageItems
from silkline.model.fetches import Handling
from silkline.model.fingerprints import Kind
from silkline.pipelines.dedup.stages import build_fingerprint
from silkline.pipelines.page_pipeline import PagePipeline
from silkline.rules.crawl_file import CrawlFile

_MAX_CHARACTERS_ON_LOOP = 200_000  # a longer text is fingerprinted in a thread


class _StagePipeline(PagePipeline):
    kind: Kind

    def __init__(self, page_items: PageItems, crawl_file: CrawlFile) -> None:
        super().__init__(page_items)
        # Trap detection uses a page's words, so a page gets a fingerprint even when every stage is off.
        self._stages = {self.kind}.intersection(crawl_file.options.dedup.stages)

    async def process_page(self, handling: Handling, item: Any) -> None:
        outcome = handling.outcome
        if outcome and outcome.page and outcome.reading and not outcome.page.labels:
            if outcome.fingerprint and self._stages.issubset(outcome.fingerprint.stages):
                return
            arguments = outcome.reading, self._stages, outcome.fingerprint
            if len(outcome.page.text) <= _MAX_CHARACTERS_ON_LOOP:
                outcome.fingerprint = build_fingerprint(*arguments)
            else:
                outcome.fingerprint = await asyncio.to_thread(build_fingerprint, *arguments)


class ExactPipeline(_StagePipeline):
    """Adds the hash of the normalised text."""

    kind = Kind.EXACT


class NearPipeline(_StagePipeline):
    """Adds the MinHash bands."""

    kind = Kind.NEAR


class PartialPipeline(_StagePipeline):
    """Adds the text tree."""

    kind = Kind.PARTIAL
