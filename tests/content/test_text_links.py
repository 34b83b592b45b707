"""URLs that are written in text."""

import pytest

from silkline.content.text_links import urls_in_html_text, urls_in_text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("At http://a.test/x. Or (https://a.test/y?a=1), then", ["http://a.test/x", "https://a.test/y?a=1"]),
        ("(see http://a.test/Mercury_(planet)).", ["http://a.test/Mercury_(planet)"]),
        ("[text](http://a.test/x)and <http://a.test/y>", ["http://a.test/x", "http://a.test/y"]),
        ("见http://a.test/x和http://a.test/北京。", ["http://a.test/x", "http://a.test/%E5%8C%97%E4%BA%AC"]),
        ("“http://a.test/x” 'http://a.test/y'", ["http://a.test/x", "http://a.test/y"]),
        ("http://a.test/{id} http://a.test/<id> http://a.test/lo… http://a.test/lo... http://", []),
    ],
)
def test_urls_in_text(text, expected):
    assert [url.href for url in urls_in_text(text)] == expected


def test_only_urls_in_the_text_of_a_page_count_as_written():
    html = """http://a.test/1<p title="see http://a.test/no">http://a.test/2?a&amp;b and http://a.test/3</p>
        <a href="http://a.test/no"><b>http://a.test/no</b></a><!-- http://a.test/no -->
        <script>/* > http://a.test/no */</script><svg xmlns='http://a.test/no'/>ftp://a.test/no http://a.test/<wbr>4"""
    assert [url.href.removeprefix("http://a.test/") for url in urls_in_html_text(html)] == ["1", "2?a&b", "3", "4"]
