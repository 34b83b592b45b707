"""Decoding of pages and saved files."""

import io

import pytest

from silkline.decoding import browser_label, decode_file, decode_html, detect_encoding


@pytest.mark.parametrize("ending", ["<meta", "<META", "<meta<meta", "<meta ", "<meta charset", "<meta a='"])
def test_a_page_may_end_inside_a_meta_tag(ending):
    html = f"<html><head>{ending}"
    assert decode_html(html.encode(), "text/html") == (html, "utf-8")


def test_a_page_cut_inside_a_character_is_still_utf8():
    assert decode_html("<p>Привет".encode()[:-1], "") == ("<p>Приве\ufffd", "utf-8")


@pytest.mark.parametrize(
    ("label", "codec", "in_browser"),
    [
        ("gb2312", "gb18030", "gb18030"),
        ("shift_jis", "cp932", "Shift_JIS"),
        ("euc-kr", "cp949", "EUC-KR"),
        ("latin1", "cp1252", "windows-1252"),
        ("iso-2022-kr", "utf-8", "UTF-8"),
        ("x-user-defined", "utf-8", "UTF-8"),
    ],
)
def test_an_encoding_has_a_name_in_python_and_in_browsers(label, codec, in_browser):
    assert detect_encoding(b"", f"text/html; charset={label}") == codec
    assert browser_label(codec) == in_browser


@pytest.mark.parametrize(
    ("mark", "text", "codec"),
    [
        ("", "", "utf-8"),
        ("\ufeff", "café\n", "utf-8"),
        ("\ufeff", "café\n新闻\n", "utf-16-le"),
        ("\ufeff", "café\n新闻\n", "utf-16-be"),
        ("", "https://a.test/café", "cp1252"),
        ("", "https://a.test/中华人民共和国\n", "gbk"),
        ("", "deny: <meta charset=koi8-r> café\n", "utf-8"),
        pytest.param("", "https://a.test/\n" * 10_000 + "https://a.test/café\n", "cp1252", id="late accent"),
    ],
)
def test_a_file_is_decoded_without_its_byte_order_mark(mark, text, codec):
    assert decode_file(io.BytesIO((mark + text).encode(codec))).read() == text


RUSSIAN = "Это хорошая новость для всех жителей острова, которые работают в городе и возвращаются домой очень поздно."


@pytest.mark.parametrize(
    ("head", "text", "codec", "content_type"),
    [
        ("\ufeff", "é", "utf-8", "text/html; charset=windows-1251"),
        ("\ufeff", "é", "utf-16-be", "text/html"),
        ("<meta charset=utf-8>", "Привет", "cp1251", 'text/html; charset="cp1251"'),
        ("<meta charset=gb2312>", "镕", "gbk", "text/html"),
        ("<meta charset=iso-8859-1>", "“€”", "cp1252", "text/html"),
        ("<meta charset=utf-16>", "é", "utf-8", "text/html"),
        ("<meta charset=koi8-r>", "Привет", "koi8-r", "text/html; charset=nonsense"),
        ("<!-- <meta charset=koi8-r> --><meta charset=cp1251>", "Привет", "cp1251", ""),
        ("<a title='<meta charset=koi8-r>'><meta charset=cp1251>", "Привет", "cp1251", ""),
        (" " * 5000 + "<META CONTENT='text/html;charset=Shift_JIS' HTTP-EQUIV=content-type>", "①", "cp932", ""),
        ("<?xml version='1.0' encoding='euc-kr'?>", "한국어", "euc-kr", "application/xhtml+xml"),
        ("", RUSSIAN, "utf-8", "text/html"),
        ("", RUSSIAN, "cp1251", "text/html"),
    ],
)
def test_encodings_are_read_as_browsers_read_them(head, text, codec, content_type):
    html, _ = decode_html(f"{head}<p>{text}</p>".encode(codec), content_type)
    assert html.endswith(f"<p>{text}</p>")
