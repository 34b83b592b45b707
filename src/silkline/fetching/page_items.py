"""Tells silkline's pipelines which items are the crawl's pages."""

from contextvars import ContextVar
from weakref import WeakValueDictionary

from silkline.model.fetches import Handling


class PageItems:
    """Follows a page through the pipelines, where it is a plain dict that any of them may replace by another item.

    Scrapy passes an item through all pipelines in one task, so a context variable can say whose page it is.
    """

    def __init__(self) -> None:
        self._expected: WeakValueDictionary[int, Handling] = WeakValueDictionary()  # by id() of the item
        self._current: ContextVar[Handling | None] = ContextVar("page", default=None)

    def expect(self, item: object, handling: Handling) -> None:
        """Note that `item`, which is on its way to the pipelines, is the page of `handling`."""
        self._expected[id(item)] = handling

    def enter(self, item: object) -> None:
        """Note that `item` has reached the first pipeline."""
        self._current.set(self._expected.pop(id(item), None))

    def current(self) -> Handling | None:
        """Return the handling of the page that is in this task's pipelines, or None for an item of the user's."""
        return self._current.get()
