"""Keeps a crawl logged in to the sites that have a `login`."""

import asyncio
import logging
import re
import time
from http import HTTPStatus

from scrapy import Request
from scrapy.exceptions import NotConfigured
from scrapy.http import Response

from silkline.content.challenge_pages import challenge_in_response
from silkline.content.forms import has_form, read_login_page, text_unless_form
from silkline.fetching.component import Component
from silkline.fetching.request_meta import SUB_REQUEST, crawl_lease_of, lease_of, redirect_target
from silkline.fetching.shutdown import Shutdown
from silkline.fetching.store_thread import StoreThread
from silkline.fetching.subrequests import SubRequest, SubRequests, SubResponse
from silkline.model import statuses
from silkline.model.fetches import Barrier, Download, Lease, NoPage
from silkline.model.links import Retry, State
from silkline.model.urls import Url, enclosing_domains, site_name
from silkline.readers.reader_pool import ReaderPool
from silkline.rules.account_links import is_login_redirect
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.login_schema import FormLogin, Login
from silkline.text import one_line

logger = logging.getLogger(__name__)

_MAX_SECONDS_TO_PAUSE = 3.0  # from a refused login until its site is paused in the store
_MAX_FAILED_POSTS, _MAX_LOGINS_PER_LINK = 2, 2
_MAX_ERROR_PAGE_LENGTH, _MAX_FORM_SEARCH_LENGTH = 300, 200_000  # characters
_SCRIPT = re.compile(r"<script\b.*?(?:</script|\Z)", re.I | re.S)
_LOGIN_ERROR = re.compile(
    r"(?:wrong|incorrect|invalid|bad) (?:\w+ ){0,3}(?:password|credentials)|password (?:\w+ ){0,3}(?:wrong|incorrect)"
    r"|log ?in failed|密码(?:错误|不正确)",
    re.I,
)


class LoginMiddleware(Component):
    """Logs in before a page or an own request is sent, and ends a fetch whose response shows an expired session."""

    def __init__(
        self,
        crawl_file: CrawlFile,
        subrequests: SubRequests,
        shutdown: Shutdown,
        store_thread: StoreThread,
        readers: ReaderPool,
    ) -> None:
        self._readers = readers
        self._crawl_file = crawl_file
        if not (logins := crawl_file.logins()):
            raise NotConfigured
        self._sessions = {
            id(login): FormSession(subrequests, shutdown, store_thread, readers, domain, login.form)
            for domain, login in logins.items()
            if login.form
        }

    async def process_request(self, request: Request) -> None:
        lease = _link_lease_of(request)
        if lease and (session := self._sessions.get(id(self._crawl_file.policy(lease.site).login))):
            await session.ensure_logged_in(lease)
            lease.renew_login = session.record_expiry

    async def process_response(self, request: Request, response: Response) -> Response:
        if (lease := _link_lease_of(request)) and (login := self._crawl_file.policy(lease.site).login):
            if await is_logged_out(self._readers, login, SubResponse(lease.url, response)):
                raise lease.logged_out()
            if (session := self._sessions.get(id(login))) and response.status < HTTPStatus.BAD_REQUEST:
                session.record_success()
        return response


class LoginRedirectMiddleware(Component):
    """Ends an own request that is redirected to the login, before Scrapy's RedirectMiddleware can follow it there."""

    def __init__(self, crawl_file: CrawlFile, readers: ReaderPool) -> None:
        self._crawl_file = crawl_file
        self._readers = readers
        if not crawl_file.logins():
            raise NotConfigured

    async def process_response(self, request: Request, response: Response) -> Response:
        lease = _link_lease_of(request)
        login = lease and self._crawl_file.policy(lease.site).login
        is_own_redirect = lease and not crawl_lease_of(request) and redirect_target(response, lease.url)
        if not (lease and login and is_own_redirect):
            return response
        if await is_logged_out(self._readers, login, SubResponse(lease.url, response)):
            raise lease.logged_out()
        return response


class FormSession:
    """One worker's view of a form login. The cookies are in the link store, so all workers share the session."""

    def __init__(
        self,
        subrequests: SubRequests,
        shutdown: Shutdown,
        store_thread: StoreThread,
        readers: ReaderPool,
        domain: str,
        form: FormLogin,
    ) -> None:
        self._readers = readers
        self._shutdown = shutdown
        self._store_thread = store_thread
        self._subrequests = subrequests
        self._domain = domain
        self._form = form
        self._lock = asyncio.Lock()
        self._is_open = False
        self._tried_at = 0.0
        self._posts, self._has_fetched_page = 0, False
        self._refusal: str | None = None

    async def ensure_logged_in(self, lease: Lease) -> None:
        """Return if the lease has the session's cookies. Otherwise log in if needed, and raise NoPage to requeue it."""
        async with self._shutdown.interruptible(), self._lock:
            # More attempts could lock the account.
            if self._refusal and time.monotonic() < self._tried_at + _MAX_SECONDS_TO_PAUSE:
                raise NoPage.barred(Barrier.LOGIN, self._refusal)
            if self._is_open and lease.granted > self._tried_at:
                return
            if not self._is_open:
                await self._open(lease)
        raise NoPage.put_back()

    def record_success(self) -> None:
        """Record that the session has fetched a page."""
        self._has_fetched_page = True

    def record_expiry(self, lease: Lease) -> None:
        """Record that a fetch found the session expired, so that the next request logs in again."""
        is_current_session = lease.granted > self._tried_at  # an older lease had older cookies
        # Limited, since the account may have no access to this page.
        if is_current_session and lease.link and lease.link.attempts < _MAX_LOGINS_PER_LINK:
            self._is_open = False

    async def _open(self, lease: Lease) -> None:
        lease.download = download = Download(ended=time.monotonic() - lease.delay)
        self._refusal = None
        try:
            self._refusal = await self._log_in(lease)
            saved, removed = download.cookies_set, download.cookies_removed
            download.cookies_set, download.cookies_removed = [], []
            await self._store_thread.write(lambda transaction: transaction.cookies.update(saved, removed))
        finally:
            self._tried_at = time.monotonic()
        if self._refusal:
            raise NoPage.barred(Barrier.LOGIN, self._refusal)
        self._is_open = True
        logger.debug("Logged in to %s", site_name(self._domain))

    async def _log_in(self, lease: Lease) -> str | None:
        """Fill in and submit the login form. Return the reason for a permanent failure, or None on success."""
        fields, had_cookies = self._form.fields, bool(lease.cookies)
        reply = await self._fetch(lease, SubRequest(self._form.url))
        if refusal := await self._refusal_in(reply, f"its login page, {self._form.url.href},"):
            return refusal
        html, encoding = reply.decoded()
        page = await self._readers.run(read_login_page, reply.url, html, encoding, dict(fields))
        if page.submission is None:
            if had_cookies and not page.asks_for_password:
                return None  # the session of an earlier run, or of another worker, is still valid
            found = one_line(", ".join(page.field_names))[:200]
            return f"its login page has no form with {', '.join(fields)}; it has {found or 'no field'}"
        action, body = page.submission
        if action is None or not self._may_receive_password(action):
            return f"its login form would send the password to {action.origin if action else 'a script'}"
        headers = {"Content-Type": "application/x-www-form-urlencoded", "Origin": reply.url.origin}
        return await self._submit(lease, SubRequest(action, "POST", headers | {"Referer": reply.url.href}, body))

    async def _submit(self, lease: Lease, filled: SubRequest) -> str | None:
        if not self._has_fetched_page and self._posts >= _MAX_FAILED_POSTS:
            self._posts = 0
            return f"its login was sent {_MAX_FAILED_POSTS} times, and gave no page"
        self._posts += 1
        reply = await self._fetch(lease, filled)
        text = await self._readers.run(text_unless_form, reply.url, reply.decoded()[0], list(self._form.fields))
        if text is None:
            return "its login was refused: the form came back"
        if len(text) < _MAX_ERROR_PAGE_LENGTH and _LOGIN_ERROR.search(text):
            return "its login was refused: the answer speaks of a wrong password"
        return await self._refusal_in(reply, "its login")

    async def _fetch(self, lease: Lease, subrequest: SubRequest) -> SubResponse:
        """Send one request of the login. Raise NoPage on a transient failure."""
        reply = await self._subrequests.log_in(lease, subrequest)
        status = reply.response.status
        is_throttled = subrequest.method == "POST" and status == HTTPStatus.TOO_MANY_REQUESTS  # as after failed logins
        if statuses.is_transient(status) and not is_throttled and not await self._challenge_in(reply):
            raise NoPage(State.FAILED, f"its login page answered HTTP {status}", Retry.SOON)
        return reply

    async def _refusal_in(self, reply: SubResponse, what: str) -> str | None:
        status, challenge = reply.response.status, await self._challenge_in(reply)
        return f"{what} answered with {challenge or f'HTTP {status}'}" if challenge or status >= 400 else None

    async def _challenge_in(self, reply: SubResponse) -> str | None:
        return await challenge_in_response(self._readers, reply.response.status, reply.headers, reply.response.body)

    def _may_receive_password(self, url: Url) -> bool:
        """Decide whether the password may be sent to `url`: within the login's domain, and with no TLS downgrade."""
        login_url = self._form.url
        is_in_domain = url.site == login_url.site or self._domain in enclosing_domains(url.site)
        return is_in_domain and (url.has_tls or not login_url.has_tls)


async def is_logged_out(readers: ReaderPool, login: Login, reply: SubResponse) -> bool:
    """Detect an expired session: a redirect to the login, a 401, the `expired` text, or the login form."""
    url, response = reply
    if target := redirect_target(response, url):
        return is_login_redirect(login, target) and not is_login_redirect(login, url)
    if response.status == statuses.UNAUTHORISED:
        return True
    if login.expired and login.expired in one_line(_SCRIPT.sub("", reply.decoded()[0])):
        return True
    if not login.form or not all(name.encode() in response.body for name in login.form.fields):
        return False
    return await readers.run(has_form, url, reply.decoded()[0][:_MAX_FORM_SEARCH_LENGTH], list(login.form.fields))


def _link_lease_of(request: Request) -> Lease | None:
    """Return the lease of a request for a link, or of an own request."""
    lease = lease_of(request)
    return lease if lease and lease.link and SUB_REQUEST not in request.meta else None
