"""Keeps a crawl logged in to the sites that have a `login`."""

from http import HTTPStatus

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response

from silkline.rules.login_schema import Login
from silkline.runtime.fetching.component import SUB_REQUEST, Component, lease_of
from silkline.runtime.fetching.logins import FormSession, is_logged_out, logged_out
from silkline.runtime.fetching.subrequests import Answer, SubRequests


class LoginMiddleware(Component):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        if not (logins := self.worker.crawl_file.logins()):
            raise NotConfigured
        requests = SubRequests(crawler)
        self._sessions = {
            id(login): FormSession(requests, domain, login.form) for domain, login in logins.items() if login.form
        }

    async def process_request(self, request: Request) -> None:
        if session := self._sessions.get(id(self._login_for(request))):
            await session.admit(lease := lease_of(request))
            lease.renew_login = session.note_ended

    def process_response(self, request: Request, response: Response) -> Response:
        login, lease = self._login_for(request), lease_of(request)
        if login and is_logged_out(login, Answer(lease.url, response)):
            raise logged_out(lease)
        if (session := self._sessions.get(id(login))) and response.status < HTTPStatus.BAD_REQUEST:
            session.note_page()
        return response

    def _login_for(self, request: Request) -> Login | None:
        is_page = lease_of(request).link and SUB_REQUEST not in request.meta
        return self.policy(request).login if is_page else None
