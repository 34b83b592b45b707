"""The three stages of duplicate detection. Each adds its part to a page's fingerprint.

The verdict is given when the page is stored, in the same transaction, so that no two workers can miss each other.
"""

import asyncio

from silkline.fetching.component import Component
from silkline.model.fetches import Fetch
from silkline.model.fingerprints import Kind
from silkline.pipelines.dedup.stages import fingerprinted

_QUICK_CHARACTERS = 200_000


class _Stage(Component):
    kind: Kind

    async def process_item(self, item: Fetch) -> Fetch:
        outcome = item.outcome
        if outcome.page and outcome.reading and not outcome.page.labels:
            # Traps are told by a page's words, so it gets a fingerprint even when every stage is off.
            stages = {self.kind}.intersection(self.worker.crawl_file.options.dedup.stages)
            if len(outcome.page.text) <= _QUICK_CHARACTERS:
                outcome.fingerprint = fingerprinted(outcome.reading, stages, outcome.fingerprint)
            else:
                work = asyncio.to_thread(fingerprinted, outcome.reading, stages, outcome.fingerprint)
                outcome.fingerprint = await work
        return item


class ExactPipeline(_Stage):
    kind = Kind.EXACT


class NearPipeline(_Stage):
    kind = Kind.NEAR


class PartialPipeline(_Stage):
    kind = Kind.PARTIAL
