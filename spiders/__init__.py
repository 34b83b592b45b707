"""The focused spider, to run or to subclass."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from silkline.spiders.focused import FocusedSpider

__all__ = ["FocusedSpider"]


def __getattr__(name: str) -> object:
    """Import the spider late: commands that only read pages use this package too, and do without Scrapy."""
    if name != "FocusedSpider":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from silkline.spiders.focused import FocusedSpider

    return FocusedSpider
