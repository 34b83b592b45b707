"""The content types that a crawl accepts besides HTML, and the document reader for each."""

from functools import cached_property
from hashlib import sha256

from silkline.content.media_types import media_kind, media_type, type_by_name
from silkline.plugins import DocumentReader
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.plugin_loader import Loaded, load_document_readers


class Formats:
    """Looks up document readers and accepted media by content type.

    Readers are loaded lazily, when the first non-HTML response arrives.
    """

    def __init__(self, crawl_file: CrawlFile) -> None:
        self._crawl_file = crawl_file
        self._media = sorted(set(crawl_file.options.media))

    @property
    def digest(self) -> str:
        """A hash of the media and reader options; empty for the defaults.

        Loads any readers that the crawl file names, so that their errors appear at start-up.
        """
        are_named = "document_readers" in self._crawl_file.options.plugins.model_fields_set
        readers = [each.digest for each in self._readers.values()] if are_named else None
        return sha256(repr([self._media, readers]).encode()).hexdigest() if self._media or are_named else ""

    def reader_for(self, of_type: str) -> Loaded[DocumentReader] | None:
        return self._readers.get(of_type)

    def keeps_media(self, of_type: str) -> bool:
        return media_kind(of_type) in self._media

    def may_accept(self, content_type: str, name: str) -> bool:
        """Decide whether a body is worth downloading, by its declared type and its file name.

        The name counts because Word files are often served as ZIP or as the older Word type.
        """
        declared = media_type(content_type)
        types = [declared, type_by_name(name) or ""] if declared.startswith("application/") else [declared]
        return any(self.keeps_media(each) or self.reader_for(each) for each in types)

    @cached_property
    def _readers(self) -> dict[str, Loaded[DocumentReader]]:
        readers: dict[str, Loaded[DocumentReader]] = {}
        for loaded in load_document_readers(self._crawl_file):
            for each in loaded.plugin.content_types:
                readers.setdefault(media_type(each), loaded)
        return readers
