"""Errors that are shown to the user as a message, without a traceback."""

from silkline.text import one_line


class SilklineError(Exception):
    """The crawl or the command cannot go on."""

    exit_status = 1


class UsageError(SilklineError):
    """The call, the crawl file or a file that it names is wrong."""

    exit_status = 2


class StoreError(SilklineError):
    """The store cannot be read or written. What it had committed is intact."""


def describe(error: BaseException) -> str:
    """An unexpected exception in one short line, fit to be kept as a link's reason."""
    message = one_line(str(error))[:300]
    return f"{type(error).__name__}: {message}" if message else type(error).__name__


class NotStored(SilklineError):
    """The crawl has no page at that URL."""
