"""The ways in which a job for the reader pool can fail. Each ends only the fetch that it belongs to."""

from silkline.model.fetches import NoPage
from silkline.model.links import Retry, State

TOO_COSTLY = "its HTML would take too much time or memory to parse"


class ReaderFailure(NoPage):
    """A job gave no result, because of its input or because of its reader."""


class CostlyMarkup(ReaderFailure):
    """The HTML is too deeply nested, or would take too much time or memory to parse."""

    def __init__(self, reason: str = TOO_COSTLY) -> None:
        super().__init__(State.SKIPPED, reason)


class ReaderAborted(ReaderFailure):
    """The reader ran out of time or memory, or its process died. `cause` says which, as in "took more than 30s"."""

    def __init__(self, cause: str) -> None:
        super().__init__(State.FAILED, f"the process that read it {cause}", Retry.ON_EDIT)
        self.cause = cause


class ReaderRaised(ReaderFailure):
    """The job raised an unexpected exception in its reader."""

    def __init__(self, description: str) -> None:
        super().__init__(State.FAILED, f"could not be handled: {description}", Retry.NEXT_RUN)
        self.description = description


class NeedsReader(Exception):
    """The job has met input that only a reader may parse. The pool catches this, and runs the job again in one."""
