"""Detecting a response's media type and file name."""

import pytest

from silkline.content.media_types import file_name, is_html, sniffed_type
from tests.support.sample_files import BYTES, DOCX, docx, pdf, png


@pytest.mark.parametrize(
    ("content_type", "body", "expected"),
    [
        ("Text/HTML; charset=x", b"", True),
        ("", b"\n <!DOCTYPE HTML>", True),
        ("application/octet-stream", b"<html>", True),
        ("", b"%PDF-1.4", False),
        ("text/plain", b"<html>", False),
    ],
)
def test_what_counts_as_html(content_type, body, expected):
    assert is_html(content_type, body) is expected


@pytest.mark.parametrize(
    ("declared", "body", "name", "expected"),
    [
        ("text/html", pdf(["a"]), "", "application/pdf"),
        (BYTES, b"<br />Warning\n" + pdf(["a"]), "", "application/pdf"),
        ("text/html", b"Every file starts with %PDF-1.4", "", "text/html"),
        ("text/plain", b"Every file starts with %PDF-1.4", "", "text/plain"),
        ("application/pdf", b"<!DOCTYPE html><p>Log in", "a.pdf", "text/html"),
        ("application/zip", docx(""), "", DOCX),
        ("application/zip", b"PK\3\4\0", "", "application/zip"),
        ("image/jpeg", png(1, 1), "a.gif", "image/png"),
        ("text/html", png(1, 1), "", "image/png"),
        (BYTES, b"<?xml version='1.0'?>\n<!-- drawn -->\n<svg >", "", "image/svg+xml"),
        (BYTES, b"BMW and ID3 are words", "", "text/plain"),
        (BYTES, b"a,b", "table.csv", "text/csv"),
        ("text/plain", b"# Read me", "README.md", "text/markdown"),
        ("text/plain", b"\0\1\2", "a.txt", BYTES),
        ("text/plain", "Notes".encode("utf-16"), "", "text/plain"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_content_decides_the_type(declared, body, name, expected):
    assert sniffed_type(declared, body, name) == expected


def test_a_file_is_named_as_a_browser_would_name_it():
    assert file_name("/a/b%20c.pdf") == "b c.pdf"
    assert file_name("/get", 'attachment; filename="../a b.docx"') == "a b.docx"
    assert file_name("/get", "attachment; filename=x.pdf; filename*=UTF-8''%E4%B8%AD.pdf") == "中.pdf"
