"""Sample texts, and a function that returns the quality labels of a page."""

from silkline.content.document import HtmlDocument
from silkline.content.hidden_text import find_hidden_content
from silkline.content.quality import quality_labels
from silkline.model.urls import parse
from tests.support.news_story import STORY, paragraphs

ARTICLE = paragraphs(STORY)
CHINESE_STORY = (
    "港口在整个冬天的维修之后于周一重新开放，第一班渡轮在七点刚过时离岸。大约两百人来到码头为它送行，渔船预计月底返回。"
)
TOWNS = ["Leeds", "York", "Bath", "Hull", "Derby", "Luton", "Exeter", "Dover", "Ely", "Truro", "Wells", "Ripon"]
KEYWORDS = ", ".join(f"cheap garden sheds {town}" for town in TOWNS)


def document_of(body, title="Harbour News", head=""):
    return HtmlDocument(parse("https://www.harbour.example/page"), f"<title>{title}</title>{head}<body>{body}")


def labels_of(body, title="Harbour News", head="", *, is_index=False, has_fields=False):
    document = document_of(body, title, head)
    concealed, headline, edges = find_hidden_content(document), document.headline(), document.edges(nofollow=False)
    return quality_labels(
        title=document.title,
        headline=headline,
        blocks=document.blocks(),
        concealed=concealed,
        is_index=is_index,
        has_links=bool(edges),
        has_fields=has_fields,
    )
