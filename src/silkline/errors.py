"""Errors that are shown to the user as a message, without a traceback."""

from silkline.text import one_line


class SilklineError(Exception):
    """The crawl or the command cannot continue."""

    exit_status = 1


class UsageError(SilklineError):
    """The arguments, the crawl file or a file that it names is invalid."""

    exit_status = 2


class StoreError(SilklineError):
    """The store cannot be read or written. Committed data is intact."""


def describe(error: BaseException) -> str:
    """Summarise an unexpected exception in one short line, suitable as a link's stored reason."""
    message = one_line(str(error))[:300]
    return f"{type(error).__name__}: {message}" if message else type(error).__name__


class NotStored(SilklineError):
    """The crawl has no stored page for the requested URL."""
