"""Views for related pages and recommendations. One fitted recommender serves all requests, in its own thread."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from silkline.errors import NotStored, UsageError
from silkline.stores.store import Store
from silkline.web.overview import SHORT_TTL_FACTOR
from silkline.web.parameters import Parameters
from silkline.web.watched import CrawlContext

if TYPE_CHECKING:
    from silkline.analytics.recommendations.recommender import Recommender


def related(crawl: CrawlContext, parameters: Parameters) -> dict[str, Any]:
    url = parameters.url("url")
    return {
        "for": url.href,
        "pages": _suggest(crawl, parameters, lambda fitted, options: fitted.for_liked([url], **options)),
    }


def recommend(crawl: CrawlContext, parameters: Parameters) -> dict[str, Any]:
    visitor, liked = parameters.text("visitor"), parameters.urls("liked")
    if bool(visitor) == bool(liked):
        raise UsageError("Give one of visitor and liked.")
    if visitor:
        return {"pages": _suggest(crawl, parameters, lambda fitted, options: fitted.for_visitor(visitor, **options))}
    return {"pages": _suggest(crawl, parameters, lambda fitted, options: fitted.for_liked(liked, **options))}


def _suggest(
    crawl: CrawlContext, parameters: Parameters, query: Callable[["Recommender", dict[str, Any]], object]
) -> object:
    """Call `query` with the cached recommender and the request's options."""
    from silkline.analytics.recommendations.blend import DEFAULT
    from silkline.analytics.recommendations.recommender import Recommender, check_choices

    method, by = parameters.text("method") or DEFAULT, parameters.text("by") or None
    limit = parameters.number("limit", range(1, 101), 10)
    check_choices(method, by)
    if not (store := crawl.store):
        raise NotStored("There is no stored page yet.")
    version = crawl.cached("suggestions' version", lambda: _version(store), ttl_factor=SHORT_TTL_FACTOR)
    recommender, fitted_version = crawl.cached(
        "recommender", lambda: (Recommender(store).prepared(), version), ttl_factor=SHORT_TTL_FACTOR, version=version
    )
    try:
        return query(recommender, {"method": method, "by": by, "limit": limit})
    except NotStored as error:
        if fitted_version == version:
            raise
        raise NotStored(f"{error} If it is new, ask again soon: suggestions lag behind the crawl.") from None


def _version(store: Store) -> object:
    with store.read() as transaction:
        return transaction.catalogue.version()
