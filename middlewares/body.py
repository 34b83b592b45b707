"""Filters response bodies by type, limits their size, and decompresses them."""

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.httpcompression import HttpCompressionMiddleware
from scrapy.exceptions import DownloadCancelledError, DownloadFailedError, IgnoreRequest, StopDownload
from scrapy.http import Headers, Response

from silkline.content.listings import may_be_listing
from silkline.content.media_types import file_name, may_be_html, media_type
from silkline.decoding import breaks_encoding_detection
from silkline.errors import describe
from silkline.fetching.component import Component
from silkline.fetching.http_handler import with_scrapy_type
from silkline.fetching.request_meta import crawl_lease_of, lease_of, page_lease_of, url_of
from silkline.model import statuses
from silkline.model.fetches import NoPage, NotRead
from silkline.model.links import Retry, State
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.formats import Formats
from silkline.spiders.reading.html_pages import too_large
from silkline.text import one_line

_MAX_ROBOTS_DOWNLOAD_BYTES = 10_000_000  # only the start is parsed, but it must be decompressed first


class BodyMiddleware(Component):
    """Sets a request's size limit, stops the download of unwanted content types, and decompresses the response."""

    def __init__(self, crawler: Crawler, crawl_file: CrawlFile) -> None:
        self._crawl_file = crawl_file
        self._compression = HttpCompressionMiddleware(crawler=crawler)
        self._formats = Formats(crawl_file)
        crawler.signals.connect(self._stop_unwanted_download, signals.headers_received)

    def process_request(self, request: Request) -> None:
        lease, url = lease_of(request), url_of(request)
        if lease and lease.is_for_robots:
            request.meta["download_maxsize"] = _MAX_ROBOTS_DOWNLOAD_BYTES
        elif not request.meta.get("download_maxsize"):
            request.meta["download_maxsize"] = self._crawl_file.policy(url.site if url else "").limits.body
        request.meta["download_warnsize"] = 0
        self._compression.process_request(request)

    def process_response(self, request: Request, response: Response) -> Request | Response:
        lease = crawl_lease_of(request)
        if lease and response.status not in statuses.CONTENT:
            return self._decompress_or_drop_body(request, response)
        if "download_stopped" in response.flags and not self._is_wanted_type(response.headers, request):
            raise NotRead(media_type(_content_type(response.headers)))
        if "too_large" in response.flags and not (lease and lease.is_for_robots):
            raise _too_large(request)
        try:
            return self._decompress(request, response)
        except IgnoreRequest:
            raise _too_large(request) from None
        except Exception as error:
            reason = f"its body could not be unpacked: {describe(error)}"
            raise NoPage(State.FAILED, reason, Retry.NEXT_RUN) if lease else DownloadFailedError(reason) from None

    def _decompress(self, request: Request, response: Response) -> Request | Response:
        result = self._compression.process_response(request, response) if response.body else response
        if isinstance(result, Response) and breaks_encoding_detection(result.body):
            return with_scrapy_type(result)  # which states the encoding
        return result

    def _decompress_or_drop_body(self, request: Request, response: Response) -> Request | Response:
        """Decompress an error response, or drop its body: only the status matters, and the encoding is often wrong."""
        try:
            return self._decompress(request, response)
        except Exception:
            return response.replace(body=b"")

    def _stop_unwanted_download(self, headers: Headers, request: Request) -> None:
        if not self._is_wanted_type(headers, request):
            raise StopDownload(fail=False)

    def _is_wanted_type(self, headers: Headers, request: Request) -> bool:
        lease, content_type = page_lease_of(request), _content_type(headers)
        if lease is None or may_be_html(content_type) or may_be_listing(content_type):
            return True
        name = file_name(lease.url.path, (headers.get("Content-Disposition") or b"").decode("latin-1"))
        return self._formats.may_accept(content_type, name)


def _too_large(request: Request) -> Exception:
    refusal = too_large(request.meta["download_maxsize"])
    return refusal if crawl_lease_of(request) else DownloadCancelledError(refusal.outcome.reason)


def _content_type(headers: Headers) -> str:
    return one_line((headers.get("Content-Type") or b"").decode("latin-1"))
