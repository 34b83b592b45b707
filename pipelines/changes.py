"""Lets a page that was checked go no further if it has not changed."""

from silkline.fetches import Fetch
from silkline.runtime.recording.changes import without_unchanged_page


class ChangePipeline:
    def process_item(self, item: Fetch) -> Fetch:
        item.outcome = without_unchanged_page(item.lease, item.outcome)
        return item
