"""Scrapy add-ons."""

from scrapy.settings import BaseSettings

from silkline.fetching.component import DURABLE_SCHEDULER
from silkline.middlewares.politeness.own_requests import OwnRequestMiddleware
from silkline.pipelines.own_items import DuplicateItemPipeline
from silkline.schedulers.logins.login_watcher import LoginWatcher

__all__ = ["Duplicates", "DurableScheduler", "FocusedCrawl"]


class FocusedCrawl:
    """Adds the spider `focused` to a project. The project's own spiders are unaffected."""

    @classmethod
    def update_pre_crawler_settings(cls, settings: BaseSettings) -> None:
        settings.add_to_list("SPIDER_MODULES", "silkline.spiders")


class DurableScheduler:
    """Gives a project's own spiders silkline's scheduler, which paces each site and loses no request to a kill."""

    def update_settings(self, settings: BaseSettings) -> None:
        settings.set("SCHEDULER", DURABLE_SCHEDULER, "addon")
        settings.set("DOWNLOAD_DELAY_JITTER", 0, "addon")  # the scheduler has waited already
        settings.setdefault_in_component_priority_dict("DOWNLOADER_MIDDLEWARES", OwnRequestMiddleware, 970)
        settings.setdefault_in_component_priority_dict("SPIDER_MIDDLEWARES", LoginWatcher, 10)


class Duplicates:
    """Drops or labels the items of a project's own spiders whose text repeats another item's."""

    def update_settings(self, settings: BaseSettings) -> None:
        settings.setdefault_in_component_priority_dict("ITEM_PIPELINES", DuplicateItemPipeline, 200)
