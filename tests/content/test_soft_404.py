"""The `soft_404` label."""

import pytest

from tests.content.quality_samples import ARTICLE, labels_of
from tests.support.news_story import LINKS, NAV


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
def test_a_not_found_notice_counts_despite_a_normal_title_and_many_links(notice, is_index):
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
