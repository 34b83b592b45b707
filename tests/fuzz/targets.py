"""Each parser as a function of bytes. It may raise only what its callers expect, and must give what can be stored."""

import gzip
import math
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from silkline.analytics.access_logs.log_files import DamagedLog, read_log
from silkline.analytics.access_logs.page_views import anonymise_url, viewed_url
from silkline.analytics.recommendations.ratings_file import read_ratings
from silkline.content import cloaking, dates, directives, forms, frames, media_types, styles, text_links
from silkline.content.challenge_pages import challenge_by_status
from silkline.content.document import HtmlDocument
from silkline.content.embedded import embedded_media
from silkline.content.listings import read_listing
from silkline.content.markup import is_surely_cheap, parse_html
from silkline.content.plain_text import read_plain_text
from silkline.decoding import decode_html
from silkline.documents.as_markdown import page_as_markdown
from silkline.documents.docx import DocxReader
from silkline.documents.media_reader import MediaReader
from silkline.documents.pdf import PdfReader
from silkline.documents.text_reader import TextReader
from silkline.errors import UsageError
from silkline.model import url_patterns, urls
from silkline.model.fetches import NoPage
from silkline.model.links import Link, State
from silkline.model.pages import iso_time
from silkline.model.robots_txt import MAX_CRAWL_DELAY, RobotsRules
from silkline.pipelines.dedup.stages import build_fingerprint
from silkline.plugins import DocumentFile, UnreadableDocument
from silkline.readers.job_errors import NeedsReader
from silkline.readers.reader_pool import ReaderPool
from silkline.rules import units
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.saved_sessions import read_browser_state
from silkline.rules.seeds import read_seed_file
from silkline.search.query import parse_query
from silkline.spiders.reading.reader_options import page_reader_for
from silkline.text import printable
from tests.fuzz import samples
from tests.support import sample_files as files

URL = urls.parse("http://a.test/2024/05/page?a=1")
READERS = ReaderPool()


class Target(NamedTuple):
    run: Callable[[bytes, Path], None]  # the path is a scratch folder
    samples: list[bytes]


TARGETS: dict[str, Target] = {}


def of_bytes(texts):
    def register(run):
        TARGETS[run.__name__] = Target(run, [text.encode() for text in texts])

    return register


def of_text(texts):
    def register(run):
        TARGETS[run.__name__] = Target(lambda data, _: run(data.decode(errors="replace")), [t.encode() for t in texts])

    return register


def of_file(texts):
    def register(read):
        def run(data, folder):
            (path := folder / "input").write_bytes(data)
            with suppress(UsageError, DamagedLog):
                read(path)

        TARGETS[read.__name__] = Target(run, [text.encode() for text in texts])

    return register


def assert_printable(*texts):
    assert all(text == printable(text) for text in texts)


@cache
def _crawl_file(folder):
    (path := folder / "crawl.yaml").write_text("{seeds: [http://a.test/], topic: {keywords: [story]}}")
    return CrawlFile(path)


def _read_document(reader, content_type, body):
    with suppress(UnreadableDocument):
        reader.read(DocumentFile(url=URL.href, content_type=content_type, body=body))


@of_bytes(samples.HTML)
def html(body, folder):
    crawl_file, link = _crawl_file(folder), Link(0, URL, State.FETCHING, 0)
    with suppress(NoPage):
        outcome = READERS.call(page_reader_for(crawl_file, link).read, {"content-type": ["text/html"]}, body)
        if page := outcome.page:
            assert_printable(page.title, page.text, page_as_markdown(page, READERS), *page.links, *page.links.values())
            assert_printable(outcome.reason, page.language or "", *(text for _, text in page.headings))
            build_fingerprint(outcome.reading, crawl_file.options.dedup.stages)


@of_text(samples.HTML)
def html_parts(text):
    with suppress(NoPage, NeedsReader):
        challenge_by_status(403, {}, text.encode())
        document = HtmlDocument(URL, text)
        embedded_media(document, ["images", "audio", "video"])
        if form := forms.find_form(document, ["user"]):
            forms.fill_form(document, form, {"user": "é"}, "gbk")
        shown = {
            url.key: frames.frame_fragment(HtmlDocument(url, "<p>Framed"), {})
            for url in frames.frame_urls(document)[:10]
        }
        frames.stitch_frames(document, shown)
        cloaking.all_text(HtmlDocument(URL, text))


@of_text(samples.FORMATTING)
def markup_costs(text):
    """If the tags of HTML that passes for cheap piled up, the last paragraph would have a copy of each."""
    padding = "<br>" * 3500  # a smaller page can afford a pile of 100 tags
    pile = "".join(text[:300].replace("N", str(n)) for n in range(100))
    source = padding + "<div>" + pile + "</div>" * 200 + "<p id=last>x"
    if is_surely_cheap(source.encode()) and (last := parse_html(source).css_first("#last")):
        assert len(last.css("*")) < 50


@of_bytes(samples.CHARSETS)
def charset(data, _):
    header, _, body = data.partition(b"\n")
    text, codec = decode_html(body, header.decode("latin-1"))
    text.encode()
    assert body.decode(codec, "replace").removeprefix("\ufeff") == text
    assert urls.Resolver(URL, codec).resolve("?q=é中")


@of_text(samples.HEADERS + samples.SVG)
def headers(text):
    media_types.sniffed_type(text[:40], text.encode(), media_types.file_name("/a", text))
    directives.parse_refresh(text)
    directives.robots_directives([text], "silkline")
    _read_document(MediaReader(), "image/svg+xml", text.encode())


@of_text(samples.DATES)
def date(text):
    assert (dates.parse_date(text) or "").isascii()
    dates.latest_day_in_path(text)


@of_text(samples.STYLES)
def style(text):
    for declarations in [text, *styles.StyleSheet([text]).rules.values()]:
        for value in styles.parse_style(declarations).values():
            styles.parse_pixels(value)
            styles.parse_colour(value)


@of_bytes(samples.LISTINGS)
def listing(body, _):
    listed = read_listing(URL, "text/xml", gzip.compress(body) if len(body) % 4 == 0 else body, 20_000_000)
    for edge in listed.edges if listed else ():
        assert_printable(edge.text, edge.url.href)
        iso_time(edge.modified or 0)


@of_text(samples.TEXT_LINKS)
def written_urls(text):
    assert_printable(*(url.href for url in (*text_links.urls_in_html_text(text), *text_links.urls_in_text(text))))


@of_text(samples.URLS)
def url(text):
    resolved = urls.Resolver(URL).resolve(text)
    assert resolved == urls.parse(text, URL.href)
    if resolved:
        assert urls.split(resolved.href) == resolved
        url_patterns.patterns_of(resolved)
        for value in list(url_patterns.parameters_of(resolved).values())[:5]:
            url_patterns.parameter_scope(resolved, value)


@of_bytes(samples.TEXTS)
def text_file(body, _):
    read_plain_text(body.decode(errors="replace"))
    _read_document(TextReader(), media_types.PLAIN_TEXT, body)
    _read_document(TextReader(), media_types.MARKDOWN, body[:10_000])  # markdown-it is not ours, and is slow


@of_text(samples.DOCX)
def docx(text):
    body, style_sheet, numbering, *_ = f"{text}||".split("|")
    packed = files.docx(body, link="/a", styles=style_sheet, numbering=numbering)
    _read_document(DocxReader(), files.DOCX, packed)
    place = len(text) * 7919 % len(packed)
    _read_document(DocxReader(), files.DOCX, packed[:place] + text.encode()[-2:] + packed[place + 2 :])


@of_text(samples.PDF_LINES)
def pdf(text):
    def line(written):
        size, _, said = written.partition(" ")
        return said.encode().decode("latin-1"), int(size) if size.isascii() and size.isdigit() and len(size) < 9 else 10

    pages = [list(map(line, page.split("\n")[:500])) for page in text.split("\f")[:100]]
    _read_document(PdfReader(), media_types.PDF, files.pdf(*pages))


@of_bytes(samples.ROBOTS)
def robots(body, _):
    rules = RobotsRules(body, "silkline")
    assert 0 <= rules.crawl_delay <= MAX_CRAWL_DELAY
    rules.allows("http://a.test/" + "ab" * 500)
    for written in rules.sitemaps:
        urls.parse(written, URL.origin)


@of_file(samples.CRAWL_FILES)
def crawl_file(path):
    read = CrawlFile(path, fetching=False)
    assert read.judging_digest([]) != read.reading_digest()


@of_file(samples.SEED_LISTS)
def seed_list(path):
    assert_printable(*(url.href for url in read_seed_file(path)))


@of_text(samples.UNITS)
def unit(text):
    for read in (units.parse_duration, units.parse_size, units.parse_rate):
        with suppress(ValueError):
            assert 0 <= read(text) < math.inf
    units.parse_fraction(text)


@of_file(samples.COOKIE_FILES)
def cookie_file(path):
    session = read_browser_state(path)
    for cookie in session.cookies_for("test.a"):
        assert_printable(cookie.domain, cookie.path, cookie.name, cookie.value)
    for origin, items in session.local_storage.items():
        assert all(isinstance(each, str) for each in (origin, *items, *items.values()))


@of_file(samples.LOGS)
def access_log(path):
    for _, request in read_log(path):
        if request and isinstance(viewed := viewed_url(request, URL), urls.Url):
            assert_printable(anonymise_url(viewed).href, iso_time(request.at))


@of_file(samples.RATINGS)
def ratings(path):
    assert all(math.isfinite(each.value) and each.visitor for each in read_ratings(path))


@of_text(samples.QUERIES)
def query(text):
    parsed = parse_query(text)
    assert all(term.tokens for term in [*parsed.terms, *filter(None, [parsed.as_phrase])])
