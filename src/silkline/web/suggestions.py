"""Related pages and recommendations. One fitted recommender serves all requests, in a thread of its own."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from silkline.errors import NotStored, UsageError
from silkline.stores.store import Store
from silkline.web.overview import OFTEN
from silkline.web.parameters import Parameters
from silkline.web.watched import Crawl

if TYPE_CHECKING:
    from silkline.analytics.recommendations.recommender import Recommender


def related(crawl: Crawl, given: Parameters) -> dict[str, Any]:
    url = given.url("url")
    return {"for": url.href, "pages": _answer(crawl, given, lambda fitted, how: fitted.for_liked([url], **how))}


def recommend(crawl: Crawl, given: Parameters) -> dict[str, Any]:
    visitor, liked = given.text("visitor"), given.urls("liked")
    if bool(visitor) == bool(liked):
        raise UsageError("Give one of visitor and liked.")
    if visitor:
        return {"pages": _answer(crawl, given, lambda fitted, how: fitted.for_visitor(visitor, **how))}
    return {"pages": _answer(crawl, given, lambda fitted, how: fitted.for_liked(liked, **how))}


def _answer(crawl: Crawl, given: Parameters, ask: Callable[["Recommender", dict[str, Any]], object]) -> object:
    from silkline.analytics.recommendations.blend import DEFAULT
    from silkline.analytics.recommendations.recommender import Recommender, check_choices

    method, by = given.text("method") or DEFAULT, given.text("by") or None
    limit = given.number("limit", range(1, 101), 10)
    check_choices(method, by)
    if not (store := crawl.store):
        raise NotStored("There is no stored page yet.")
    version = crawl.remembered("suggestions' version", lambda: _version(store), patience=OFTEN)
    recommender, fitted_to = crawl.remembered(
        "recommender", lambda: (Recommender(store).prepared(), version), patience=OFTEN, version=version
    )
    try:
        return ask(recommender, {"method": method, "by": by, "limit": limit})
    except NotStored as error:
        if fitted_to == version:
            raise
        raise NotStored(f"{error} If it is new, ask again soon: suggestions lag behind the crawl.") from None


def _version(store: Store) -> object:
    with store.read() as transaction:
        return transaction.catalogue.version()
