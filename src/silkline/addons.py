"""Scrapy add-ons."""

from scrapy.settings import BaseSettings


class FocusedCrawl:
    """Adds the spider `focused` to a project. The project's own spiders run as they did."""

    @classmethod
    def update_pre_crawler_settings(cls, settings: BaseSettings) -> None:
        settings.add_to_list("SPIDER_MODULES", "silkline.spiders")
