import time

import pytest

from silkline.content.document import HtmlDocument
from silkline.content.hidden_text import find_hidden_content
from silkline.content.quality import quality_labels
from silkline.model.urls import parse
from tests.support.news_story import LINKS, NAV, STORY, paragraphs

ARTICLE = paragraphs(STORY)
CHINESE_STORY = (
    "港口在整个冬天的维修之后于周一重新开放，第一班渡轮在七点刚过时离岸。大约两百人来到码头为它送行，渔船预计月底返回。"
)
TOWNS = ["Leeds", "York", "Bath", "Hull", "Derby", "Luton", "Exeter", "Dover", "Ely", "Truro", "Wells", "Ripon"]
CITIES = ["北京", "上海", "广州", "深圳", "杭州", "南京", "成都", "武汉", "西安", "天津", "重庆", "苏州"]
PITCH = (
    "Our partners offer the finest watches at prices that no shop can match, with delivery to every country. "
    "Order before midnight and receive a second one free, together with a leather case and a lifetime guarantee."
)
KEYWORDS = ", ".join(f"cheap garden sheds {town}" for town in TOWNS)
SPAM_LINKS = " ".join(f"<a href='https://shop{n}.test/'>{town} slots bonus</a>" for n, town in enumerate(TOWNS))
OWN_LINKS = "".join(f"<a href='/{town}'>What to see and do in {town}</a> " for town in TOWNS)
SHEET = "<link rel='stylesheet' href='/site.css'>"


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


@pytest.mark.parametrize(
    "title",
    [
        *("Page not found", "404 Not Found", "Error 404", "404 - Page Not Found | Harbour News", "Not Found"),
        *("Harbour News: Page not found", "Oops! That page can’t be found.", "页面不存在_港口新闻", "404错误-港口新闻"),
        *("找不到網頁", "Seite nicht gefunden", "Page introuvable", "Página no encontrada", "Página não encontrada"),
        *("Pagina non trovata", "Pagina niet gevonden", "Страница не найдена", "ページが見つかりません"),
        *("페이지를 찾을 수 없습니다", "Nie znaleziono strony", "Sayfa bulunamadı"),
    ],
)
def test_a_title_can_say_that_the_page_is_missing(title):
    assert list(labels_of(f"{NAV}<p>Harbour News</p>", title)) == ["soft_404"]


@pytest.mark.parametrize(
    "notice",
    [
        "Sorry, the page you were looking for doesn't exist.",
        "We couldn't find that page. Try one of these instead.",
        "We're sorry, but the page you requested could not be found.",
        "The page you are looking for might have been removed, had its name changed, or is temporarily unavailable.",
        "The requested URL /old.html was not found on this server.",
        "This article is no longer available.",
        "很抱歉，您访问的页面不存在或已被删除。",
        "对不起，您要找的页面找不到了！",
        "该内容已被发布者删除",
        "Die angeforderte Seite konnte leider nicht gefunden werden.",
        "Désolé, la page que vous recherchez n'existe pas.",
        "Lo sentimos, la página que buscas no existe.",
        "A página que você procura não foi encontrada.",
        "La pagina che stai cercando non esiste.",
        "De pagina die je zoekt bestaat niet meer.",
        "К сожалению, запрашиваемая страница не найдена.",
        "お探しのページは見つかりませんでした。",
        "요청하신 페이지를 찾을 수 없습니다.",
    ],
)
@pytest.mark.parametrize("is_index", [False, True])
def test_a_notice_counts_under_the_sites_name_and_among_links(notice, is_index):
    assert list(labels_of(f"{NAV}<main><p>{notice}</p>{LINKS}</main>", is_index=is_index)) == ["soft_404"]


def test_a_missing_page_may_suggest_articles_with_summaries():
    body = f"<h1>Page not found</h1><p>We can't find the page you're looking for.</p>{ARTICLE}"
    assert labels_of(body) == {"soft_404": 'its headline says "Page not found"'}


@pytest.mark.parametrize(
    ("title", "body"),
    [
        ("404 Not Found", f"<h1>404 Not Found</h1>{ARTICLE}"),
        ("404 Not Found - HTTP", "<h1>404 Not Found</h1><p>This status code says that a server has no such thing.</p>"),
        ("404 Not Found", "<h1>404 Not Found</h1><p>这个状态码表示服务器上没有所请求的资源。</p>"),
        ("How to fix Page Not Found", "<h1>How to fix Page Not Found</h1><p>Check the spelling.</p>"),
        ("Page not found: a short history", "<p>Coming in the next number.</p>"),
        ("404 Not Found - Forum", "<p>I get this after every upgrade. Any ideas?</p>"),
        ("Broken links", '<p>Readers see "Page not found" when a link is stale.</p>'),
        ("404 - Almanac", "<h1>404</h1><p>A leap year, in which little is known to have happened.</p>"),
        ("Room 404", "<p>Closed today.</p>"),
        ("Missing sailor not found", "<p>The search goes on.</p>"),
        ("Notice", "<p>The ferry is no longer available on Sundays.</p>"),
        ("Notice", "<p>The old crane has been removed.</p>"),
        ("通知", "<p>周日的渡轮已取消，旧的时刻表不存在了。</p>"),
        ("Thread", f"<p>This post has been removed.</p>{ARTICLE}"),
    ],
)
def test_notices_and_pages_about_errors_are_not_missing(title, body):
    assert labels_of(NAV + body, title) == {}


def test_an_index_may_list_a_page_about_errors():
    body = f"<h1>Help</h1><h2><a href='/a'>Page not found</a></h2>{LINKS}"
    assert labels_of(body, is_index=True) == {}


@pytest.mark.parametrize("body", ["", "<div id='app'></div>", "<p>Loading...</p>", "<p>正在加载，请稍候…</p>"])
def test_empty_pages(body):
    assert list(labels_of(body)) == ["empty"]
    assert labels_of(body, has_fields=True) == {}
    assert labels_of(f"{body}<a href='/next'></a>") == {}


def test_a_short_text_is_not_a_placeholder():
    assert labels_of("<p>Loading bay closed.</p>") == {}


@pytest.mark.parametrize(
    "stuffing",
    [
        KEYWORDS,
        KEYWORDS.title(),
        "casino " * 40,
        "garden sheds wooden sheds metal sheds " * 12,
        ", ".join(f"emergency plumber in {town}" for town in TOWNS),
        "，".join(f"{city}搬家公司哪家好" for city in CITIES),
        "不锈钢水箱 " * 30,
        "We sell oak garden sheds. Our oak garden sheds are handmade. If you want oak garden sheds, ask about oak "
        "garden sheds today. These oak garden sheds last, because oak garden sheds never rot. Order oak garden sheds "
        "now, as oak garden sheds sell fast and no oak garden sheds beat ours.",
    ],
)
def test_stuffing_is_found_wherever_it_is(stuffing):
    junk = f"<p>{stuffing}</p>"
    for body in (junk, ARTICLE * 5 + junk, ARTICLE * 5 + junk + ARTICLE * 5):
        assert list(labels_of(f"<article>{body}</article>")) == ["keyword_stuffing"]


def test_stuffing_at_the_end_of_an_honest_paragraph():
    labels = labels_of(f"<p>{' '.join(STORY)} {KEYWORDS}, {KEYWORDS}</p>")
    assert labels["keyword_stuffing"].startswith('it repeats "cheap garden sheds" ')


@pytest.mark.parametrize(
    "body",
    [
        "<p>" + "Row the little boat home, row the little boat home, oh my love, we are going home<br>" * 12 + "</p>",
        "<p>" + "la la la, na na na, " * 30 + "</p>",
        "<p>" + "我的小船啊你慢慢地摇，摇到那外婆的桥<br>" * 12 + "</p>",
        "<pre>" + "print(garden_shed, garden_shed)\n" * 40 + "</pre>",
        "<p>" + ", ".join(f"harbour.berth.{town.lower()}.depth()" for town in TOWNS * 2) + "</p>",
        "<table>" + "".join(f"<tr><td>ferry service<td>{town}<td>daily" for town in TOWNS * 5) + "</table>",
        "<p>" + ", ".join(f"{town} Grammar School" for town in TOWNS) + "</p>",
        "<p>" + "、".join(f"{city}市第一中学" for city in CITIES) + "</p>",
        "<p>Tags: " + ", ".join(f"ferry times {town}" for town in TOWNS) + "</p>",
        "<dl>" + "".join(f"<dt>{town} berth<dd>The berth kept for boats from {town}." for town in TOWNS) + "</dl>",
        "<ul>" + "".join(f"<li><a href='/{n}'>More</a></li>" for n in range(200)) + "</ul>",
        "".join(f"<a href='/{n}'>More</a> " for n in range(200)),
        "".join(f"<a href='/{n}'>Read more</a> " for n in range(200)),
        "".join(f"<a href='/{n}'>更多</a> " for n in range(200)),
        f"<p>{CHINESE_STORY * 2}</p>",
    ],
)
def test_honest_repetition_is_not_stuffing(body):
    assert labels_of(body) == {}


@pytest.mark.parametrize(
    "style",
    [
        *("color:#FFF", "color:white;background-color:#fefefe", "color:rgb(0, 0, 0);background:black"),
        *("font-size:0", "font-size: 1px !important", "opacity:0", "color:transparent"),
        *("position:absolute;left:-9999px", "text-indent:-999em", "width:0;height:0;overflow:hidden"),
    ],
)
@pytest.mark.parametrize("text", [PITCH, CHINESE_STORY * 2])
def test_text_hidden_by_a_trick(style, text):
    assert list(labels_of(f"{ARTICLE}<div style='{style}'>{text}</div>")) == ["hidden_text"]
    for selector, attribute in ((".k7", "class='k7'"), ("div#k7", "id='k7'")):
        head = f"<style>/* {{ */ @media print {{ p {{ margin: 0 }} }} {selector} {{ {style} }}</style>"
        assert list(labels_of(f"{ARTICLE}<div {attribute}>{text}</div>", head=head)) == ["hidden_text"]


@pytest.mark.parametrize(
    "junk",
    [
        f"<div style='display:none'>{KEYWORDS}</div>",
        f"<div hidden>{SPAM_LINKS}</div>",
        f"<div style='height:0;overflow:hidden'>{SPAM_LINKS}</div>",
        f"<div style='font-size:0'>{SPAM_LINKS}</div>",
        SPAM_LINKS.replace("<a ", "<a style='position:absolute;top:-5000px' "),
        f"<table bgcolor='#000000'><tr><td><font color='black'>{PITCH}</font></table>",
    ],
)
def test_hidden_spam(junk):
    assert "hidden_text" in labels_of(ARTICLE + junk)


@pytest.mark.parametrize(
    ("head", "body"),
    [
        ("", f"<div style='display:none'>{PITCH}</div>"),
        ("", f"<div hidden>{OWN_LINKS}</div>"),
        ("", f"<div style='position:absolute;left:-9999px'>{OWN_LINKS}</div>"),
        ("", f"<div class='dropdown' hidden>{SPAM_LINKS}</div>"),
        ("", "<div hidden>" + "".join(f"<a href='//s{n}.harbour.example/'>{t}</a>" for n, t in enumerate(TOWNS))),
        ("", "<div hidden>" + "".join(f"<a href='https://{t}post.test/'>The {t} Post</a>" for t in TOWNS) + "</div>"),
        ("", f"<div style='max-height:0;overflow:hidden'>{PITCH}</div>"),
        ("", f"<div role='tabpanel' style='opacity:0'>{PITCH}</div>"),
        ("", f"<div class='cookie-banner' style='opacity:0'>{PITCH}</div>"),
        ("", f"<div style='opacity:0;transform:translateY(2em)'>{PITCH}</div>"),
        ("", f"<div data-effect='rise' style='opacity:0'>{PITCH}</div>"),
        ("", f"<p style='position:absolute;width:1px;height:1px;overflow:hidden;clip:rect(0 0 0 0)'>{PITCH}</p>"),
        ("", f"<div style='font-size:0'><span style='font-size:14px'>{PITCH}</span></div>"),
        ("", f"<ul style='font-size:0'><li>{PITCH}</li></ul>"),
        ("", f"<div style='background:#123'><p style='color:#fff'>{PITCH}</p></div>"),
        ("", f"<div style='background:url(sea.jpg)'><p style='color:#fff'>{PITCH}</p></div>"),
        ("", f"<div style='color:#fff'><font color='black'>{PITCH}</font></div>"),
        ("", f"<div style='opacity:0'><script>{PITCH}</script></div>"),
        ("", "<h2 style='text-indent:-9999px'>Harbour News</h2>"),
        (SHEET, f"<div class='hero'><p style='color:#fff'>{PITCH}</p></div>"),
        ("<style>footer{background:#000}</style>", f"<footer><p style='color:#fff'>{PITCH}</p></footer>"),
        ("<style>.sr-only{position:absolute;left:-9999px}</style>", f"<p class='sr-only'>{PITCH}</p>"),
        ("<style>.k7{opacity:0}.k7.on{opacity:1}</style>", f"<p class='k7'>{PITCH}</p>"),
        ("<style>.k7{font-size:0}.k7{font-size:1em}</style>", f"<p class='k7'>{PITCH}</p>"),
        ("<style>@media print{.k7{font-size:0}}</style>", f"<p class='k7'>{PITCH}</p>"),
        ("<style media='print'>.k7{font-size:0}</style>", f"<p class='k7'>{PITCH}</p>"),
        ("<style>body{opacity:0}</style>", ""),
    ],
)
def test_honest_pages_hide_things_too(head, body):
    assert labels_of(ARTICLE + body, head=head) == {}


def test_looking_for_hidden_text_leaves_the_tree_alone():
    document = document_of(f"{ARTICLE}<div style='opacity:0'>{PITCH}<script>x</script>{SPAM_LINKS}</div>")
    before = document.tree.html
    assert find_hidden_content(document).passages
    assert document.tree.html == before


@pytest.mark.parametrize(
    ("title", "body"),
    [
        ("oops " * 39 + "x", "<p>" + "! " * 95 + "x.</p>"),
        ("error404" * 24 + "x", "<p>the page not found" + ", or x" * 29 + "\u2029.</p>"),
        ("x", "<p>" + "页面已被" * 45 + "。</p>"),
        ("x", "<div style='opacity:0'>word " * 2000),
        ("x", "<div style='color:#fff' class='a b c'>word</div>" * 20_000),
        ("x", "<style>" + "/*{" * 100_000 + "</style>"),
        ("x", "<style>" + ".a," * 30_000 + ".b{" + "opacity:0;" * 500 + "}</style><p class=a>word</p>"),
        ("x", "<style>" + "".join(f".a{n}{{opacity:0}}" for n in range(9000)) + "</style>" + "<p class=a1>x" * 9000),
        ("x", "<p style='opacity:" + "0" * 100_000 + "x'>" + "spam and eggs " * 100_000),
    ],
    ids=range(9),
)
def test_odd_pages_take_little_time(title, body):
    started = time.process_time()
    labels_of(body, title)
    assert time.process_time() - started < 2
