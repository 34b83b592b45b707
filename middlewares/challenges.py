"""CAPTCHAs and block pages that show by their status, headers or address, and telling the operator of a pause."""

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from silkline import signals
from silkline.content.challenge_pages import CAPTCHA, challenge_by_status, is_captcha_redirect
from silkline.fetching.component import SUB_REQUEST, Component, header_lists, lease_of, redirect_target
from silkline.model import statuses
from silkline.model.fetches import NoPage


class ChallengeMiddleware(Component):
    """Those that come with status 200 are found when the page is read."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self.worker.alerts.connect(self._send_signal)

    def process_response(self, request: Request, response: Response) -> Response:
        lease, status = lease_of(request), response.status
        if status in statuses.CONTENT or lease.link is None or SUB_REQUEST in request.meta:
            return response
        target = redirect_target(response, lease.url) if status in statuses.TEMPORARY_REDIRECT else None
        if target and is_captcha_redirect(lease.url, target):
            raise NoPage.challenged(CAPTCHA)
        if challenge := challenge_by_status(status, header_lists(response), response.body):
            raise NoPage.challenged(challenge)
        return response

    async def _send_signal(self, pause: signals.PausedSite) -> None:
        await self.crawler.signals.send_catch_log_async(signals.site_paused, pause=pause)
