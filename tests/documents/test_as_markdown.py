"""Pages and documents as Markdown."""

from contextlib import closing
from datetime import UTC, datetime

import pytest
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from silkline import Page
from silkline.content.document import HtmlDocument
from silkline.documents.as_markdown import page_as_markdown
from silkline.model.urls import split
from silkline.readers.reader_pool import ReaderPool
from tests.support.local_web import paragraphs

LEAD = paragraphs("lead", 1)[0]


def as_markdown(page):
    with closing(ReaderPool()) as readers:
        return page_as_markdown(page, readers)


def stored(lines, headings=(), *, body=b"", content_type="text/html", details=None):
    return Page(
        id="",
        url="",
        title="",
        language=None,
        published_at=None,
        encoding="utf-8",
        depth=0,
        fields={},
        links={},
        labels=[],
        headers={},
        fetched_at=datetime.now(UTC),
        text="\n".join(lines),
        headings=list(headings),
        body=body,
        content_type=content_type,
        details=details or {},
    )


def markdown_of(html):
    html = f"<nav><ul><li>One</li></ul></nav><main><p>{LEAD}</p>{html}</main>"
    blocks = HtmlDocument(split("http://example.com/"), html).blocks()
    headings = [(block.level, block.text) for block in blocks if block.level]
    markdown = as_markdown(stored([block.text for block in blocks], headings, body=html.encode()))
    return markdown.removeprefix(f"{LEAD}\n\n").removesuffix("\n")


@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        ("<h2>Knots<a href=#k>¶</a></h2><p>One</p>", "## Knots\n\nOne"),
        (
            "<ul><li>One<ol><li>Two<li>Three</ol><li><p>Four<p>Five</ul>",
            "- One\n  1. Two\n  2. Three\n- Four\n\n  Five",
        ),
        ("<ol start=3><li>One<li>Run<pre>a\n\n b</pre></ol>", "3. One\n4. Run\n\n   ```\n   a\n\n    b\n   ```"),
        ("<pre><code class=language-sh>echo '```' *\n# end</code></pre>", "````sh\necho '```' *\n# end\n````"),
        (
            "<table><tr><th>Pier<th>Berth<th>Fee<tr><td rowspan=2>North<td>1<td>12<tr><td>2<td>14</table><p>End",
            "| Pier | Berth | Fee |\n| --- | --- | --- |\n| North | 1 | 12 |\n|  | 2 | 14 |\n\nEnd",
        ),
        (
            "<table><tr><th>Berth<th>Fee<tr><td>a|b<td>12</table><p>End",
            "| Berth | Fee |\n| --- | --- |\n| a\\|b | 12 |\n\nEnd",
        ),
        ("<blockquote><p>One<p>Two</blockquote>", "> One\n>\n> Two"),
    ],
)
def test_markdown_keeps_the_shape_of_a_page(html, markdown):
    assert markdown_of(html) == markdown


def test_a_sites_text_stays_text_in_markdown():
    lines = ["<script>a</script>", "![x](http://e.com/x) [y]: z", "# no", "1. no", "- no", "> no", "---", "===", "+"]
    lines += ["*a* _b_ `c` ~~d~~ snake_case &amp; \\", "a | b", "--- | ---", "    indented", "```", "C# #"]
    page = stored([*lines, "<b>Head</b> #"], [(2, "<b>Head</b> #")])
    html = MarkdownIt().enable(["table", "strikethrough"]).render(as_markdown(page))
    elements = [(node.tag, node.text()) for node in LexborHTMLParser(html).css("body *")]
    assert elements == [*(("p", line.strip()) for line in lines), ("h2", "<b>Head</b> #")]


def test_markdown_keeps_the_shape_of_a_document():
    word = stored(["Fees", "• Rope", "• Oars", "2. Pay", "a\tb", "c\t"], [(1, "Fees")], details={"reader": "docx"})
    assert as_markdown(word) == "# Fees\n\n- Rope\n- Oars\n\n2. Pay\n\n| a | b |\n| --- | --- |\n| c |  |\n"
    source = b"* *One*\n\n~~~py\nx = 1\n~~~"
    notes = stored(["One", "x = 1"], body=source, content_type="text/markdown", details={"reader": "text"})
    assert as_markdown(notes) == "- One\n\n```py\nx = 1\n```\n"
