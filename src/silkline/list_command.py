"""`scrapy list`, with the spider that the add-on FocusedCrawl provides.

Scrapy's own command loads no add-ons, and Scrapyd refuses to schedule a spider that it does not list.
Every Scrapy command imports this module, so it must stay quick to import.
"""

import argparse
import sys

from scrapy.commands.list import Command
from scrapy.utils.project import inside_project


class ListCommand(Command):
    """Behaves as Scrapy's command does, unless the project has the add-on."""

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        assert self.settings is not None
        if not inside_project():  # Scrapy checks this for its own commands, but not for an entry point's
            print("The list command is not available from this location. Run it within a project.")
            sys.exit(2)
        if any(order is not None and _is_focused_crawl(key) for key, order in self.settings.getdict("ADDONS").items()):
            from silkline.addons import FocusedCrawl

            FocusedCrawl.update_pre_crawler_settings(self.settings)
        super().run(args, opts)


def _is_focused_crawl(addon: object) -> bool:
    """Recognise the add-on by its path or its class, without importing any other add-on."""
    paths = [f"{each.__module__}.{each.__name__}" for each in addon.__mro__] if isinstance(addon, type) else [addon]
    return "silkline.addons.FocusedCrawl" in paths
