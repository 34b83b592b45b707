"""Reading access log files: encodings, compression and damage."""

import gzip

import pytest

from silkline.analytics.access_logs.log_files import read_log
from silkline.errors import UsageError
from tests.support.access_logs import session_lines

LOG = "".join(session_lines(1, 0, "/a", "/é", "/c"))


@pytest.fixture
def read(tmp_path):
    def read(data):
        (tmp_path / "log").write_bytes(data)
        return list(read_log(tmp_path / "log"))

    return read


def test_a_log_reads_the_same_however_it_was_saved(read):
    text = LOG
    plain = read(text.encode())
    saved = [text.replace("\n", end).encode() for end in ("\r\n", "\r", " \n\n")]
    saved += [text.encode("utf-8-sig"), text.encode("utf-16"), text.strip().encode(), b"\0\0" + text.encode()]
    saved += [text.replace(" ", separator).encode() for separator in ("\t", "  ")]
    assert all(read(data) == read(gzip.compress(data)) == plain for data in saved)


def test_an_overlong_line_is_one_bad_line(read):
    text, plain = LOG, read(LOG.encode())
    assert [request for _, request in read(b"x" * 200_000 + b"\n" + text.encode())] == [None, *dict(plain).values()]


def test_a_truncated_last_line_is_a_bad_line(read):
    assert read(LOG[: LOG.rindex('2 "-"')].encode())[-1][1] is None


def test_an_empty_log_has_no_lines(read):
    assert read(b"") == []


def test_a_file_of_another_format_is_refused_by_name(read):
    for data, kind in {b'{"a": 1}': "JSON", b"PK\3\4": "a zip", b"#Fields: date": "a W3C", b"a,b\n": "not an"}.items():
        with pytest.raises(UsageError, match=f"log is {kind}"):
            read(data)
