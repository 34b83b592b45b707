"""Tracks which logins a spider's queue needs, and which of them this process has made."""

import logging
import secrets
from collections.abc import Sequence

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.http import Response

from silkline.fetching.request_meta import LEASE, PARENT
from silkline.model.fetches import Lease
from silkline.model.urls import parse
from silkline.rules.account_links import is_login_url, is_logout_url
from silkline.schedulers.logins.fresh_credentials import FreshCredentials
from silkline.schedulers.logins.login_signs import LOGIN, begins_session, credential_attributes, looks_like_login
from silkline.schedulers.logins.request_routes import (
    MAX_ROUTE_LENGTH,
    ROUTE,
    Route,
    RouteNote,
    RouteStep,
    logins_by_referer,
    place_of,
    signature,
)
from silkline.schedulers.stored_requests import is_start_request

logger = logging.getLogger(__name__)

_MAX_LOGINS = 32
_MAX_START_REQUESTS = 1000


class LoginTracker:
    """Follows the spider's requests from `start()`, and picks out those that must be repeated to log in.

    A login is known by its route. Each stored request names the logins that were known by then, so a process learns of
    a login no later than it leases a request that needs it. A replay calls the spider's callbacks again along the
    route, which gives this process its own cookies, CSRF tokens and attributes.
    """

    def __init__(self, crawler: Crawler, stored: Sequence[Request]) -> None:
        """`stored` has the oldest and the newest requests of the link store."""
        assert crawler.spider
        self.is_starting = False  # `start()` is running, and has yielded nothing yet
        self.has_all_start_requests = False
        self.has_failed = False
        self._spider = crawler.spider
        self._fingerprint = crawler.request_fingerprinter.fingerprint
        self._process = secrets.token_hex(4)
        self._known: dict[str, Route] = {}  # by the login's signature
        self._attempted: set[Route] = set()
        self._made: set[Route] = set()
        self._denied: set[Route] = set()  # the spider says that these are no logins
        self._steps: dict[int, RouteStep] = {}  # by lease token
        self._start_requests: dict[str, Request] = {}  # by signature
        self._to_replay: set[Route] = set()
        self._replayed: set[tuple[Route, bytes]] = set()
        self._attributes: set[str] = set()
        self._credentials = FreshCredentials()
        self._downloads_in_start = False  # `start()` may log in by itself, with `engine.download_async`
        for route in logins_by_referer([each for each in stored if ROUTE not in each.meta]):
            self._add(route)
        for request in stored:
            self._read_note(request)
        self._has_whole_crawl = not self._known  # this process made every request that it has fetched
        crawler.signals.connect(self._note_download, signals.response_downloaded)

    def note_start(self, *, has_ended: bool) -> None:
        """Note that `start()` has yielded something, or ended."""
        self.is_starting, self.has_all_start_requests = False, has_ended
        self._attributes |= credential_attributes(self._spider)

    def note_output(self, response: Response, output: object = None) -> None:
        """Note that a response's callback has yielded `output`, or ended."""
        if not (response.request and (step := self._step_of(response.meta.get(LEASE)))):
            return
        if isinstance(output, Request):
            output.meta[PARENT] = response
        if step.route and (new := credential_attributes(self._spider) - self._attributes):
            self._attributes |= new
            self._add_answered(response.request, step)
        if step.is_unbroken and response.status < 400 and step.route in self._known.values():
            self._made.add(step.route)

    def place(self, request: Request) -> RouteStep:
        """Return a new request's step. Unless it is a replay, the request gets the note to be stored with it."""
        page, is_start = request.meta.get(PARENT), is_start_request(request)
        if not page and (source := self._step_of(request.meta.get(LEASE))):
            step = self._continue(source, request)
        else:
            parent = self._step_of(page.meta.get(LEASE)) if page else None
            step = self._follow(RouteStep(is_unbroken=True) if is_start else parent, request, page, is_start=is_start)
            if self._known or self._downloads_in_start:
                self._credentials.learn(request)
        if step.is_replay:
            self._replayed.add((step.route, self._fingerprint(request)))
        else:
            note = RouteNote(self._process, step.route, list(self._known.values()), step.is_login, step.is_unbroken)
            request.meta[ROUTE] = note.encode()
        return step

    def repeat_id(self, request: Request) -> bytes | None:
        """Return what identifies a `dont_filter` request that each replay yields again, or None for any other."""
        page = request.meta.get(PARENT)
        parent = self._step_of(page.meta.get(LEASE)) if page and request.dont_filter else None
        if not (parent and self._leads_to_login(parent.route)):
            return None
        parent.yielded[fingerprint := self._fingerprint(request)] += 1
        return b"%s %d %s" % (" ".join(parent.route).encode(), parent.yielded[fingerprint], fingerprint)

    def restore(self, request: Request) -> RouteStep:
        """Return the step of a request from the link store, and update its credentials."""
        note = self._read_note(request)
        is_mine = note.process == self._process
        self._has_whole_crawl &= is_mine
        self._credentials.apply(request, is_from_this_process=is_mine)
        if not note.process and (login := self._known.get(signature(request))):
            return RouteStep(login, is_login=True)
        return RouteStep(note.route, note.is_login, is_unbroken=is_mine and note.is_unbroken)

    def begin(self, lease: Lease, step: RouteStep) -> None:
        self._steps[lease.token] = step

    def end(self, lease: Lease) -> RouteStep:
        return self._steps.pop(lease.token, None) or RouteStep()

    def missing(self) -> list[Route]:
        """Return the logins that this process must replay before it fetches from the queue."""
        if self._has_whole_crawl:
            return []
        settled = (self._made, self._attempted, self._denied)
        return [route for route in self._known.values() if not any(route in each for each in settled)]

    def was_replayed(self, request: Request, step: RouteStep) -> bool:
        """Return True if a replay has done a stored request's work. Sent now, it might end the new session."""
        is_made = any(each[: len(step.route)] == step.route for each in self._made & self._attempted)
        return is_made and (step.is_login or (step.route, self._fingerprint(request)) in self._replayed)

    def can_replay(self) -> bool:
        """Return True if `start()` has yielded the requests that the missing logins begin with, or never will."""
        return self.has_all_start_requests or all(each[0] in self._start_requests for each in self.missing())

    def begin_replay(self, logins: Sequence[Route]) -> list[tuple[Request, RouteStep]]:
        """Return the start requests of these logins. `place` marks the requests that continue them."""
        self._attempted.update(logins)
        self._to_replay = {each[:length] for each in logins for length in range(2, len(each) + 1)}
        found = {each[:1]: self._start_requests[each[0]] for each in logins if each[0] in self._start_requests}
        self._replayed |= {(route, self._fingerprint(request)) for route, request in found.items()}
        return [(request, RouteStep(route, is_unbroken=True, is_replay=True)) for route, request in found.items()]

    def end_replay(self, logins: Sequence[Route]) -> None:
        if set(logins) - self._made - self._denied:
            self.has_failed = True
            logger.warning(
                "Could not log in again: a request of the login failed, or the spider no longer yields it. "
                "Requests that fail in this run are kept for the next."
            )

    @property
    def any_known(self) -> bool:
        return bool(self._known)

    def _follow(
        self, parent: RouteStep | None, request: Request, page: Response | None, *, is_start: bool
    ) -> RouteStep:
        """Return the step of a request that the spider has yielded."""
        if not parent or not (is_start or 0 < len(parent.route) < MAX_ROUTE_LENGTH):
            return RouteStep()
        step = RouteStep((*parent.route, last := signature(request)), is_unbroken=parent.is_unbroken)
        if request.meta.get(LOGIN) is False:
            self._denied.add(step.route)
            return step
        if parent.is_replay and step.route in self._to_replay:
            self._to_replay.remove(step.route)
            step.is_replay = True
        step.is_login = last not in self._known and looks_like_login(request, page) and self._add(step.route)
        if is_start and (len(self._start_requests) < _MAX_START_REQUESTS or self._leads_to_login(step.route)):
            self._start_requests.setdefault(last, request.copy())
        return step

    def _continue(self, source: RouteStep, request: Request) -> RouteStep:
        """Return the step of a redirect or a retry."""
        url, lease = parse(request.url), request.meta[LEASE]
        if url and url.href == lease.url.href:
            source.is_resent = True
        elif url and self._known and not (self._leads_to_login(source.route) or is_logout_url(None, lease.url)):
            # The last two steps are the form and its target. Many things redirect to a home page.
            is_known = any(each.startswith(place_of(request.url)) for r in self._known.values() for each in r[-2:])
            source.is_sent_to_login = is_login_url(url) or (is_known and url.path != "/")
        return RouteStep(source.route, source.is_login, source.is_unbroken, source.is_replay)

    def _note_download(self, response: Response, request: Request) -> None:
        self._downloads_in_start |= self.is_starting
        if (step := self._step_of(request.meta.get(LEASE))) and step.route and begins_session(request, response):
            self._add_answered(request, step)

    def _add_answered(self, request: Request, step: RouteStep) -> None:
        """Add a request that has turned out to be a login."""
        if request.meta.get(LOGIN, True) and self._add(step.route):
            step.is_login = True

    def _read_note(self, request: Request) -> RouteNote:
        note = RouteNote.take_from(request)
        for route in note.logins:
            self._add(route)
        return note

    def _add(self, route: Route) -> bool:
        """Add a login, and return True if it is new."""
        if is_new := route[-1] not in self._known and len(self._known) < _MAX_LOGINS:
            self._known[route[-1]] = route
        return is_new

    def _leads_to_login(self, route: Route) -> bool:
        return bool(route) and any(each[: len(route)] == route for each in self._known.values())

    def _step_of(self, lease: Lease | None) -> RouteStep | None:
        return self._steps.get(lease.token) if lease else None
