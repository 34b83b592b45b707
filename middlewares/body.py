"""Which bodies are downloaded, how large they may be, and their decompression."""

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.httpcompression import HttpCompressionMiddleware
from scrapy.exceptions import IgnoreRequest, StopDownload
from scrapy.http import Headers, Response

from silkline import statuses
from silkline.content.listings import may_be_listing
from silkline.content.media_types import may_be_html
from silkline.errors import describe
from silkline.fetches import NoPage
from silkline.links import Retry, State
from silkline.runtime.component import SUB_REQUEST, Component, lease_of
from silkline.runtime.reader import not_html, too_large
from silkline.text import one_line

_LARGEST_ROBOTS_DOWNLOAD = 10_000_000  # only its start is read, but that has to be unpacked first


class BodyMiddleware(Component):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._compression = HttpCompressionMiddleware(crawler=crawler)
        crawler.signals.connect(self._leave_other_types, signals.headers_received)

    def process_request(self, request: Request) -> None:
        is_page = lease_of(request).link is not None
        request.meta["download_maxsize"] = self.policy(request).limits.body if is_page else _LARGEST_ROBOTS_DOWNLOAD
        request.meta["download_warnsize"] = 0
        self._compression.process_request(request)

    def process_response(self, request: Request, response: Response) -> Request | Response:
        if response.status not in statuses.CONTENT:
            return self._unpacked_if_it_can_be(request, response)
        if "download_stopped" in response.flags:
            raise not_html(_content_type(response.headers))
        if "too_large" in response.flags and lease_of(request).link:
            raise _too_large(request)
        try:
            return self._compression.process_response(request, response) if response.body else response
        except IgnoreRequest:
            raise _too_large(request) from None
        except Exception as error:
            raise NoPage(State.FAILED, f"its body could not be unpacked: {describe(error)}", Retry.NEXT_RUN) from None

    def _unpacked_if_it_can_be(self, request: Request, response: Response) -> Request | Response:
        """The status says what matters, and the body of an error is often not packed as it claims."""
        try:
            return self._compression.process_response(request, response) if response.body else response
        except Exception:
            return response.replace(body=b"")

    def _leave_other_types(self, headers: Headers, request: Request) -> None:
        if lease_of(request).link and SUB_REQUEST not in request.meta and not _may_be_read(_content_type(headers)):
            raise StopDownload(fail=False)


def _may_be_read(content_type: str) -> bool:
    return may_be_html(content_type) or may_be_listing(content_type)


def _too_large(request: Request) -> NoPage:
    return too_large(request.meta["download_maxsize"])


def _content_type(headers: Headers) -> str:
    return one_line((headers.get("Content-Type") or b"").decode("latin-1"))
