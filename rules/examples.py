"""Loads the example pages that a crawl file lists under `topic.examples`."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from silkline.content.document import lines_of_html
from silkline.content.media_types import is_html
from silkline.decoding import decode_html
from silkline.errors import UsageError
from silkline.model.urls import Url, split
from silkline.plugins import PageText
from silkline.readers.job_errors import ReaderFailure
from silkline.readers.reader_pool import ReaderPool
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.saved_text import open_text
from silkline.text import one_line

_PLACEHOLDER_URL = split("http://example.invalid/")


def example_urls(crawl_file: CrawlFile) -> dict[Url, bool]:
    """Return the examples given as URLs, each mapped to whether it is relevant."""
    topic = crawl_file.options.topic
    return {each.url: is_relevant for each, is_relevant in topic.examples.all() if each.url} if topic else {}


def example_files(crawl_file: CrawlFile) -> list[tuple[PageText, bool]]:
    """Read the examples given as files or folders, and pair each with whether it is relevant."""
    topic = crawl_file.options.topic
    paths = []
    for example, is_relevant in topic.examples.all() if topic else ():
        if example.file and not (files := list(_files_at(example.file))):
            place = crawl_file.source.place(("topic", "examples", "relevant" if is_relevant else "irrelevant"))
            raise UsageError(f"{place}: there is no example at {example.file}. A URL must start with http.")
        paths += [(path, is_relevant) for path in files] if example.file else []
    with closing(ReaderPool()) as readers:
        return [(_read(path, readers), is_relevant) for path, is_relevant in paths]


def _files_at(path: Path) -> Iterator[Path]:
    inside = sorted(each for each in path.iterdir() if not each.name.startswith(".")) if path.is_dir() else [path]
    return filter(Path.is_file, inside)


def _read(path: Path, readers: ReaderPool) -> PageText:
    with open_text(path) as file:
        title, text = "", file.read()
    if "\0" in text:
        raise UsageError(f"{path}: this example is not HTML or text.")
    if path.suffix.lower() in (".html", ".htm", ".xhtml") or is_html("", text[:1024].encode()):
        try:
            title, lines = readers.call(lines_of_html, _PLACEHOLDER_URL, decode_html(path.read_bytes(), "")[0])
        except ReaderFailure as error:
            raise UsageError(f"{path}: {error}.") from None
    else:
        lines = list(map(one_line, text.splitlines()))
    if not any(lines):
        raise UsageError(f"{path}: this example has no text.")
    return PageText(url="", title=title, text="\n".join(filter(None, lines)))
