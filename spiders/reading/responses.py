"""Reads a response of any type: as HTML with its frames, as a listing, as a document or as a media file."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from silkline.content.directives import robots_directives
from silkline.content.markup import MAX_CHEAP_BYTES
from silkline.content.media_types import file_name, media_type, sniffed_type, type_by_name
from silkline.errors import StoreError
from silkline.fetching.shutdown import Shutdown
from silkline.fetching.store_thread import StoreThread
from silkline.fetching.subrequests import SubRequests
from silkline.model.fetches import Lease, NoPage, NotRead, Outcome
from silkline.model.links import MEDIA, Link, State
from silkline.model.pages import kept_headers
from silkline.readers.job_errors import NeedsReader
from silkline.readers.reader_pool import ReaderPool
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.expansion import Expansion
from silkline.rules.formats import Formats
from silkline.spiders.reading.document_pages import DocumentPages
from silkline.spiders.reading.frame_fetcher import FrameFetcher
from silkline.spiders.reading.html_pages import AssembledPage, Headers
from silkline.spiders.reading.media_files import MediaFiles, media_context
from silkline.spiders.reading.prepared_pages import Fingerprinter, read_and_prepare
from silkline.spiders.reading.reader_options import page_reader_for
from silkline.threads import ThreadPool

_LENGTHY_BYTES = 500_000  # a smaller page is read within milliseconds


class ResponseReader:
    """Turns the response to a lease into an outcome. Its methods raise NoPage where a fetch ends early."""

    def __init__(
        self,
        crawl_file: CrawlFile,
        expansion: Expansion,
        subrequests: SubRequests,
        shutdown: Shutdown,
        store_thread: StoreThread,
        readers: ReaderPool,
        fingerprinter: Fingerprinter,
    ) -> None:
        self._crawl_file = crawl_file
        self._shutdown = shutdown
        self._store_thread = store_thread
        self._readers = readers
        self._fingerprinter = fingerprinter
        self._frame_fetcher = partial(FrameFetcher, crawl_file, expansion, subrequests, readers, shutdown, store_thread)
        self._formats = Formats(crawl_file)
        self._document_threads = ThreadPool("documents", readers.size.for_one_kind)
        self._documents = DocumentPages(crawl_file, self._formats, readers)
        self._media = MediaFiles(crawl_file, readers)

    async def read(self, lease: Lease, headers: Headers, body: bytes) -> Outcome:
        link = lease.link
        assert link
        reader = page_reader_for(self._crawl_file, link)
        plain = None
        if reader.may_read(headers, body):  # a document or a video is not sent to a reader only to be recognised
            plain = await self._read_page(lease, partial(reader.read, headers, body), body, reader.is_quick(body))
        if plain is None:
            with self._readers.holding(len(body)):
                return await self._read_other_type(lease, link, headers, body)
        assembled = await self._with_frames(lease, link, plain)
        return await self.read_assembled(lease, headers, assembled) if assembled else plain

    async def read_assembled(self, lease: Lease, headers: Headers, assembled: AssembledPage) -> Outcome:
        """Read a page that has its frames stitched in, or that a browser has rendered."""
        assert lease.link
        reader, body = page_reader_for(self._crawl_file, lease.link), assembled.html.encode()
        outcome = await self._read_page(lease, partial(reader.read_assembled, headers, body, assembled.details), body)
        assert outcome
        return outcome

    def close(self) -> None:
        self._document_threads.close()

    async def _read_page(
        self, lease: Lease, read: Callable[[], Outcome | None], body: bytes, is_quick: bool = False
    ) -> Outcome | None:
        """Call `read`, which parses `body`: in this process if that is safe and no other core would help."""
        readers = self._readers
        if not readers.is_spreading and len(body) <= MAX_CHEAP_BYTES:
            with suppress(NeedsReader):
                return await readers.run_here(read, is_quick=is_quick)
        if lease.download and len(body) > _LENGTHY_BYTES:
            lease.download.is_lengthy = True
        # Fingerprints need numpy, which the readers of a crawl that is not busy need not load.
        fingerprinter = self._fingerprinter if readers.is_spreading else None
        stored_digest = lease.check.digest if lease.check else None
        with readers.holding(len(body)):
            packed = await readers.run_in_reader(read_and_prepare, read, fingerprinter, stored_digest)
        return packed.unpack(body) if packed else None

    async def _with_frames(self, lease: Lease, link: Link, plain: Outcome) -> AssembledPage | None:
        """Return the page with its frames stitched in, or None if there are none to stitch."""
        page, reading = plain.page, plain.reading
        if not (page and reading and (reading.frames or reading.has_inline_frames)):
            return None
        if self._crawl_file.policy(lease.site).render_mode(link) == "always":  # the browser will fetch them
            return None
        fetcher = self._frame_fetcher(lease)
        is_wanted = reading.has_inline_frames or any(map(fetcher.wants, reading.frames))
        return await fetcher.stitch(page.html, page.encoding, reading.frames) if is_wanted else None

    async def _read_other_type(self, lease: Lease, link: Link, headers: Headers, body: bytes) -> Outcome:
        """Read a response that is neither HTML nor a listing, as a media file or a document."""
        assert lease.download
        detected_type, stored_headers = self._detect_type(link.url.path, headers, body), kept_headers(headers)
        directives = robots_directives(headers.get("x-robots-tag", ()), self._crawl_file.policy(lease.site).token)
        lease.download.is_lengthy = True
        if self._formats.keeps_media(detected_type) and (
            link.kind == MEDIA or not self._formats.reader_for(detected_type)
        ):
            if "noindex" in directives:
                return Outcome(State.SKIPPED, "its X-Robots-Tag says noindex")
            if not body:
                return Outcome(State.SKIPPED, "the file is empty")
            return await self._store_media(link, stored_headers, body, detected_type)
        if link.kind == MEDIA or not self._formats.reader_for(detected_type):
            raise NotRead(detected_type, as_media=link.kind == MEDIA)
        async with self._shutdown.interruptible():
            return await self._document_threads.run(
                self._documents.read, link, stored_headers, body, detected_type, directives
            )

    async def _store_media(self, link: Link, headers: dict[str, str], body: bytes, detected_type: str) -> Outcome:
        context = await self._store_thread.write(lambda transaction: media_context(transaction, link))
        try:
            async with self._shutdown.interruptible():
                return await self._document_threads.run(self._media.store, link, headers, body, detected_type, context)
        except StoreError as error:
            self._shutdown.fail(error)
            raise NoPage.put_back() from None

    def _detect_type(self, path: str, headers: dict[str, list[str]], body: bytes) -> str:
        content_type, disposition = (headers.get(name, [""])[-1] for name in ("content-type", "content-disposition"))
        name = file_name(path, disposition)
        sniffed = sniffed_type(content_type, body, name)
        is_accepted = self._formats.keeps_media(sniffed) or self._formats.reader_for(sniffed)
        if not is_accepted and sniffed == media_type(content_type) and self._formats.may_accept(content_type, name):
            return type_by_name(name) or sniffed  # it was downloaded because of its file name
        return sniffed
