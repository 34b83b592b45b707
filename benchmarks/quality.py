"""How often the quality labels are wrong, how much junk they catch, and what they cost.

    python -m benchmarks.quality PAGES [PAGES ...]

PAGES is a folder of *.html files, a tar archive of pages named by their percent-encoded URLs, or a *.jsonl.xz or
*.jsonl.bz2 file whose rows have `url` and `html`, or else `title` and plain `text`. Every page that gets a label as
it stands is listed, to be read. Recall is measured on junk that this script makes up and puts into a sample of the
pages, so it shows that known tricks are found in real surroundings, not how much of the web's junk is. CPU is also
given as a share of what parsing and finding the main text take.
"""

import argparse
import random
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator
from html import escape
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from benchmarks.data_sets import files_in, rows_in
from silkline.content.document import HtmlDocument
from silkline.content.hidden_text import find_hidden_content
from silkline.content.quality import quality_labels
from silkline.decoding import decode_html
from silkline.model.urls import parse

SAMPLE = 100
SOME_URL = "https://pages.example/page"
NOTICES = [
    ("Page not found", "The page you are looking for does not exist."),
    ("404 Not Found", "Try the search box, or go back to the home page."),
    ("Acme", "Sorry, we couldn't find that page."),
    ("Acme", "This article has been removed."),
    ("页面不存在", "请返回首页。"),
    ("示例网", "很抱歉，您访问的页面不存在或已被删除。"),
    ("Seite nicht gefunden", "Bitte nutzen Sie die Suche."),
    ("Acme", "La page que vous recherchez n'existe pas."),
    ("Acme", "お探しのページは見つかりませんでした。"),
    ("Страница не найдена", "Вернитесь на главную."),
]
KEYWORDS = [
    (["garden sheds", "car insurance", "essay writing service"], ["cheap {}", "best {}", "{} online", "{} reviews"]),
    (["搬家公司", "不锈钢水箱", "英语培训"], ["{}哪家好", "{}价格", "专业{}", "{}电话"]),
]
TOWNS = ["Leeds", "York", "Bath", "Hull", "Derby", "Luton", "Exeter", "Dover", "Ely", "Truro", "Wells", "Ripon"]
PITCH = (
    "Our partners offer the finest watches at prices that no shop can match, with delivery to every country. "
    "Order before midnight and receive a second one free, together with a leather case and a lifetime guarantee."
)
TRICKS = [
    "color:#fff;background:#fff",
    "font-size:0",
    "font-size:1px",
    "position:absolute;left:-9999px",
    "text-indent:-9999px",
    "opacity:0",
    "width:0;height:0;overflow:hidden",
]
LINKS = " ".join(f'<a href="https://shop{n}.example/">{town} slots bonus</a>' for n, town in enumerate(TOWNS))


class Page(NamedTuple):
    url: str
    html: str


class Reading(NamedTuple):
    labels: dict[str, str]
    label_cpu: float
    text_cpu: float


def read(page: Page) -> Reading:
    url = parse(page.url) or parse(SOME_URL)
    started = time.process_time()
    document = HtmlDocument(url, page.html)
    parsed = time.process_time()
    concealed = find_hidden_content(document)
    searched = time.process_time()
    headline, has_links = document.headline(), document.tree.css_first("a[href]") is not None
    resumed = time.process_time()
    blocks = document.blocks()
    extracted = time.process_time()
    labels = quality_labels(
        title=document.title,
        headline=headline,
        blocks=blocks,
        concealed=concealed,
        is_index=False,
        has_links=has_links,
        has_fields=False,
    )
    return Reading(labels, searched - parsed + time.process_time() - extracted, parsed - started + extracted - resumed)


def pages_in(path: Path) -> Iterator[Page]:
    if path.is_dir():
        for file in sorted(path.rglob("*.html")):
            yield Page(f"https://pages.example/{file.relative_to(path)}", decode_html(file.read_bytes(), "")[0])
    elif ".tar" in path.suffixes:
        for file, body in files_in(path):
            yield Page(unquote(file.name), decode_html(body, "")[0])
    else:
        for row in rows_in(path):
            yield Page(row.get("url") or f"https://pages.example/{row['id']}", row.get("html") or as_html(row))


def as_html(row: dict[str, str]) -> str:
    paragraphs = "".join(f"<p>{escape(text)}</p>" for text in re.split(r"\n\s*\n", row["text"] or ""))
    return f"<title>{escape(row['title'])}</title><a href='/'>Home</a><h1>{escape(row['title'])}</h1>{paragraphs}"


def appended(html: str, junk: str) -> str:
    before, end, after = html.rpartition("</body>")
    return f"{before}{junk}{end}{after}" if end else html + junk


def after_longest_paragraph(html: str, junk: str) -> str:
    """Where the main text most likely is."""
    tree = HtmlDocument(parse(SOME_URL), html).tree
    longest = max(tree.css("p"), key=lambda node: len(node.text()), default=None)
    if longest is None:
        return appended(html, f"<p>{junk}</p>")
    longest.insert_after("@junk@")
    return tree.html.replace("@junk@", f"<p>{junk}</p>")


def keyword_list(rng: random.Random) -> str:
    keywords, patterns = rng.choice(KEYWORDS)
    keyword = rng.choice(keywords)
    phrases = [rng.choice(patterns).format(keyword) for _ in range(rng.randint(15, 60))]
    if keyword.isascii() and rng.random() < 0.5:
        phrases = [f"{phrase} {rng.choice(TOWNS)}" for phrase in phrases]
    return rng.choice([", ", " ", " | "]).join(phrases)


def missing_page(html: str, rng: random.Random) -> str:
    """The page's menus and some of its links, around a notice."""
    tree = HtmlDocument(parse(SOME_URL), html).tree
    title, notice = rng.choice(NOTICES)
    menus = "".join(node.html for node in tree.css("nav")[:2])
    links = "".join(f"<li>{node.html}</li>" for node in tree.css("a[href]")[-10:])
    return f"<title>{title}</title>{menus}<div><h1>{title}</h1><p>{notice}</p><ul>{links}</ul></div>"


def hidden(html: str, rng: random.Random, junk: str, tricks: list[str]) -> str:
    trick = rng.choice(tricks)
    by_rule = f"<style>.k7 {{{trick}}}</style><div class='k7'>{junk}</div>"
    return appended(html, rng.choice([by_rule, f"<div style='{trick}'>{junk}</div>"]))


JUNK: dict[tuple[str, str], Callable[[str, random.Random], str]] = {
    ("soft_404", "notice"): missing_page,
    ("keyword_stuffing", "list"): lambda html, rng: after_longest_paragraph(html, keyword_list(rng)),
    ("hidden_text", "prose"): lambda html, rng: hidden(html, rng, PITCH, TRICKS),
    ("hidden_text", "links"): lambda html, rng: hidden(html, rng, LINKS, [*TRICKS[1:], "display:none"]),
    ("hidden_text", "keywords"): lambda html, rng: hidden(html, rng, keyword_list(rng), [*TRICKS, "display:none"]),
}


def report(path: Path) -> None:
    pages = list(pages_in(path))
    readings = [read(page) for page in pages]
    label_cpu, text_cpu = sum(each.label_cpu for each in readings), sum(each.text_cpu for each in readings)
    labelled = [(page, each.labels) for page, each in zip(pages, readings, strict=True) if each.labels]
    print(f"{path}: {len(pages)} pages, {len(labelled)} labelled")
    for page, labels in labelled:
        print(f"  {page.url[:100]}: {labels}")
    print(f"  CPU: {1000 * label_cpu / len(pages):.3f} ms a page, {label_cpu / text_cpu:.2f} of parsing and main text")
    rng = random.Random(0)
    clean = [page for page, each in zip(pages, readings, strict=True) if not each.labels]
    sample = rng.sample(clean, min(SAMPLE, len(clean)))
    caught = Counter(
        (label, kind)
        for page in sample
        for (label, kind), spoil in JUNK.items()
        if label in read(Page(page.url, spoil(page.html, rng))).labels
    )
    print(f"  caught of {len(sample)}:", ", ".join(f"{label} ({kind}) {caught[label, kind]}" for label, kind in JUNK))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("paths", nargs="+", type=Path, metavar="PAGES")
    for path in parser.parse_args().paths:
        report(path)


if __name__ == "__main__":
    main()
