"""What becomes of a response that is not HTML."""

from silkline.content.directives import robots_directives
from silkline.content.media_types import file_name, media_type, sniffed_type, type_by_name
from silkline.documents.processes import ReaderPool
from silkline.errors import StoreError
from silkline.model.fetches import Lease, NoPage, NotRead, Outcome
from silkline.model.links import MEDIA, State
from silkline.model.pages import kept_headers
from silkline.rules.formats import Formats
from silkline.schedulers.worker import Worker
from silkline.spiders.reading.document_pages import DocumentPages
from silkline.spiders.reading.media_files import MediaFiles, shown_as
from silkline.threads import ThreadPool

READERS_AT_ONCE = 4


class OtherTypes:
    """Its threads are its own, so that no number of slow documents can keep an HTML page waiting."""

    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._formats = Formats(worker.crawl_file)
        self._threads = ThreadPool("documents", READERS_AT_ONCE)
        self._processes = ReaderPool()
        self._documents = DocumentPages(worker.crawl_file, self._formats, self._processes)
        self._media = MediaFiles(worker.crawl_file, self._processes)

    async def read(self, lease: Lease, headers: dict[str, list[str]], body: bytes) -> Outcome:
        worker, link, kept = self._worker, lease.link, kept_headers(headers)
        assert link
        assert lease.download
        of_type = self._type_of(link.url.path, headers, body)
        directives = robots_directives(headers.get("x-robots-tag", ()), worker.crawl_file.policy(lease.site).token)
        lease.download.has_subrequests = True
        if self._formats.keeps_media(of_type) and (link.kind == MEDIA or not self._formats.reader_for(of_type)):
            if "noindex" in directives:
                return Outcome(State.SKIPPED, "its X-Robots-Tag says noindex")
            if not body:
                return Outcome(State.SKIPPED, "the file is empty")
            shown = await worker.in_store(lambda transaction: shown_as(transaction, link))
            try:
                async with worker.interruptible():
                    return await self._threads.run(self._media.keep, link, kept, body, of_type, shown)
            except StoreError as error:
                worker.fail(error)
                raise NoPage.put_back() from None
        if link.kind == MEDIA or not self._formats.reader_for(of_type):
            raise NotRead(of_type, as_media=link.kind == MEDIA)
        async with worker.interruptible():
            return await self._threads.run(self._documents.read, link, kept, body, of_type, directives)

    def close(self) -> None:
        self._threads.close()
        self._processes.close()

    def _type_of(self, path: str, headers: dict[str, list[str]], body: bytes) -> str:
        content_type, disposition = (headers.get(name, [""])[-1] for name in ("content-type", "content-disposition"))
        name = file_name(path, disposition)
        sniffed = sniffed_type(content_type, body, name)
        is_taken = self._formats.keeps_media(sniffed) or self._formats.reader_for(sniffed)
        if not is_taken and sniffed == media_type(content_type) and self._formats.may_accept(content_type, name):
            return type_by_name(name) or sniffed  # it was downloaded for its name
        return sniffed
