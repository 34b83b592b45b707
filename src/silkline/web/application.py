"""The dashboard's routes. An HTML page and its counterpart under /api/ are built from the same record."""

import asyncio
import json
import logging
from collections.abc import Awaitable, Callable, Mapping
from http import HTTPStatus
from importlib.resources import files

from aiohttp import web

from silkline.errors import NotStored, SilklineError, UsageError
from silkline.model.urls import MAX_URL_LENGTH
from silkline.text import json_line
from silkline.threads import ThreadPool
from silkline.web import guard, suggestions, views
from silkline.web.metrics import exposition
from silkline.web.parameters import Parameters
from silkline.web.templating import address, render
from silkline.web.views import Record, View
from silkline.web.watched import WatchedCrawl

logger = logging.getLogger(__name__)

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]

_MAX_REQUEST_BYTES = 8 * MAX_URL_LENGTH  # two URLs, with every character escaped
_RELATED_TIMEOUT_SECONDS = 5
_STATIC = {"style.css": "text/css", "live.js": "text/javascript", "icon.svg": "image/svg+xml"}
_CHALLENGE = {"WWW-Authenticate": 'Basic realm="silkline"'}


def build_runner(crawl: WatchedCrawl, token: str | None) -> web.AppRunner:
    """Build the dashboard's aiohttp runner. If `token` is given, every request must present it."""
    dashboard = _Dashboard(crawl, token)
    app = web.Application(middlewares=[dashboard.guarded], client_max_size=_MAX_REQUEST_BYTES)
    app.add_routes(dashboard.routes())
    return web.AppRunner(app, access_log=None, max_line_size=_MAX_REQUEST_BYTES, shutdown_timeout=1)


class _Dashboard:
    def __init__(self, crawl: WatchedCrawl, token: str | None) -> None:
        self._crawl = crawl
        self._token = token
        self._threads = ThreadPool("dashboard", 4)
        self._search_threads = ThreadPool("search", 2)  # a search may index first, and must not block other views
        self._suggestion_thread = ThreadPool("suggestions")

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/", self._page("overview.html", views.overview)),
            web.get("/sites", self._page("sites.html", views.sites)),
            web.get("/search", self._page("search.html", views.search, needs="q"), allow_head=False),
            web.get("/url", self._page("url.html", views.url, needs="url")),
            web.get("/rules", self._page("rules.html", views.rules, needs="url")),
            web.get("/visits", self._page("visits.html", views.visits)),
            web.post("/visits/label", self._submit_session_label),
            web.get("/click", self._follow_click, allow_head=False),
            web.post("/label", self._submit_label),
            web.get("/api/status", self._api(lambda *parameters: views.status(*parameters) | self._file_status())),
            web.get("/api/history", self._api(views.history)),
            web.get("/api/sites", self._api(views.sites)),
            web.get("/api/search", self._api(views.search), allow_head=False),
            web.get("/api/url", self._api(views.url)),
            web.get("/api/rules", self._api(views.rules)),
            web.get("/api/visits", self._api(views.visits)),
            web.post("/api/visits/label", self._api(views.session_label)),
            web.get("/api/related", self._api(suggestions.related)),
            web.get("/api/recommend", self._api(suggestions.recommend)),
            web.post("/api/click", self._api(views.click)),
            web.post("/api/label", self._api(views.label)),
            web.get("/metrics", self._metrics),
            *(web.get(f"/static/{name}", _static(name, kind)) for name, kind in _STATIC.items()),
        ]

    @web.middleware
    async def guarded(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """Check access, turn exceptions into error responses, and add the security headers."""
        if denial := guard.check_access(request.method, request.headers, self._token):
            response: web.StreamResponse = _plain_error(request, *denial)  # HTML would reveal the crawl's name
            response.headers.update(_CHALLENGE if denial.status == HTTPStatus.UNAUTHORIZED else {})
        else:
            try:
                response = await handler(request)
            except Exception as error:
                response = self._error(request, "error.html", error)
        response.headers.update({"Cache-Control": "private, no-cache", "Server": "silkline", **guard.HEADERS})
        return response

    def _page(self, template: str, view: View, needs: str | None = None) -> Handler:
        """Return a handler that renders `view` as HTML, or an empty form if the parameter `needs` is blank."""

        async def page(request: web.Request) -> web.Response:
            try:
                is_blank = needs and not request.query.get(needs, "").strip()
                found = None if is_blank else await self._run(view, request)
                if view is views.url and found and found["page"]:
                    found |= await self._related(request)
            except SilklineError as error:
                return self._error(request, template, error)
            return await self._threads.run(lambda: self._html(request, template, found=found))

        return page

    def _api(self, view: View) -> Handler:
        async def api(request: web.Request) -> web.Response:
            return web.json_response(await self._run(view, request), dumps=json_line)

        return api

    async def _related(self, request: web.Request) -> Record:
        """Return the related pages for the URL page. After a timeout, the fitting continues in the background."""
        try:
            found = await asyncio.wait_for(self._run(suggestions.related, request), _RELATED_TIMEOUT_SECONDS)
        except TimeoutError:
            return {"related": [], "related_problem": "They are being worked out. Reload in a while."}
        except SilklineError as error:
            return {"related": [], "related_problem": str(error)}
        return {"related": found["pages"], "related_problem": None}

    async def _metrics(self, request: web.Request) -> web.Response:
        totals = await self._run(views.totals, request)
        content_type = {"Content-Type": "text/plain; version=0.0.4; charset=utf-8"}
        return web.Response(body=exposition(totals), headers=content_type)

    async def _follow_click(self, request: web.Request) -> web.Response:
        """Record a click on a search result, and redirect to the result.

        To avoid an open redirect, the request must come from the dashboard and the target must be a stored page.
        """
        if not guard.is_from_own_page(request.headers):
            return _redirect(address("/url", url=Parameters(request.query).url("url").href))
        return _redirect((await self._run(views.click, request))["url"])

    async def _submit_label(self, request: web.Request) -> web.Response:
        return _redirect(address("/url", url=(await self._run(views.label, request))["url"]))

    async def _submit_session_label(self, request: web.Request) -> web.Response:
        await self._run(views.session_label, request)
        return _redirect("/visits#sessions")

    async def _run(self, view: View, request: web.Request) -> Record:
        """Run a blocking view in its thread pool."""
        parameters = Parameters(await _request_values(request), cross_origin=guard.is_cross_origin(request.headers))

        def run() -> Record:
            try:
                return view(self._crawl.current(), parameters)
            except (UsageError, NotStored):
                raise
            except Exception:
                self._crawl.close_store()  # the store may have been deleted or recreated
                raise

        if view in (suggestions.related, suggestions.recommend):
            return await self._suggestion_thread.run(run)
        return await (self._search_threads if view in (views.search, views.visits) else self._threads).run(run)

    def _file_status(self) -> Record:
        return {"file_problem": self._crawl.problem}

    def _error(self, request: web.Request, template: str, error: Exception) -> web.Response:
        status, message = _status_of(error)
        if status == HTTPStatus.INTERNAL_SERVER_ERROR:
            logger.error("The dashboard met an error in silkline itself", exc_info=error)
        if request.path.startswith(("/api/", "/metrics")):
            return _plain_error(request, status, message)
        return self._html(request, template, status, error=message)

    def _html(
        self, request: web.Request, template: str, status: int = 200, *, found: Record | None = None, error: str = ""
    ) -> web.Response:
        crawl = {"name": self._crawl.name, "file": str(self._crawl.path), **self._file_status()}
        text = render(template, found=found, error=error, query=request.query, path=request.path, crawl=crawl)
        return web.Response(text=text, status=status, content_type="text/html")


async def _request_values(request: web.Request) -> Mapping[str, object]:
    """Return the request's parameters: the body of a POST, or else the query string."""
    if request.method != "POST":
        return request.query
    try:
        if request.content_type == "application/x-www-form-urlencoded":
            return await request.post()
        if request.content_type == "application/json" and isinstance(body := json.loads(await request.read()), dict):
            return body
    except (ValueError, LookupError, RecursionError):
        pass
    raise UsageError("The body must be a JSON object or a URL-encoded form, with its Content-Type.")


def _status_of(error: Exception) -> tuple[int, str]:
    match error:
        case web.HTTPException():
            return error.status, f"{error.reason}."
        case NotStored():
            return 404, str(error)
        case UsageError():
            return 400, str(error)
        case SilklineError():
            return 503, str(error)
    return 500, "silkline met an error of its own. Its terminal has the details."


def _plain_error(request: web.Request, status: int, message: str) -> web.Response:
    if request.path.startswith("/api/"):
        return web.json_response({"error": message}, status=status, dumps=json_line)
    return web.Response(text=f"{message}\n", status=status)


def _redirect(location: str) -> web.Response:
    return web.Response(status=HTTPStatus.SEE_OTHER, headers={"Location": location})


def _static(name: str, content_type: str) -> Handler:
    text = files("silkline.web").joinpath("static", name).read_text("utf-8")

    async def static(request: web.Request) -> web.Response:
        return web.Response(text=text, content_type=content_type)

    return static
