"""Ending `scrapy crawl` with a message, where a component cannot be made."""

import asyncio
import logging
import sys
from collections.abc import Callable
from typing import TypeVar

from silkline.errors import SilklineError
from silkline.text import printable

_Made = TypeVar("_Made")


def made_or_exit(make: Callable[[], _Made]) -> _Made:
    """`scrapy crawl` would bury a message under a traceback. A program that embeds the crawler gets the exception."""
    try:
        return make()
    except SilklineError as error:
        if "scrapy.cmdline" not in sys.modules:
            raise
        logging.getLogger("silkline").error("%s", printable(str(error)))
        if task := asyncio.current_task():
            task.add_done_callback(asyncio.Task.exception)
        sys.exit(error.exit_status)
