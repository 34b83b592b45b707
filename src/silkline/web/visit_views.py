"""The readers' sessions, paths and queries."""

from silkline.analytics.access_logs.readership import Readership, Record, label_session
from silkline.web.watched import Crawl

_LISTED = 10


def visits_of(crawl: Crawl) -> Record:
    return crawl.remembered("visits", lambda: Readership(crawl.store).summary(_LISTED), patience=20)


def give_label(crawl: Crawl, session_id: str, label: str) -> Record:
    given = label_session(crawl.store, session_id, label)
    crawl.forget("visits")
    return given
