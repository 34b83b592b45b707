"""Reading seed files and seed URLs."""

import pytest

from silkline.errors import UsageError
from silkline.rules.seeds import parse_seed, read_seed_file

A, B = "https://a.test/x,y", "https://b.test/caf%C3%A9"


@pytest.fixture
def read(tmp_path):
    def read(saved):
        path = tmp_path / "seeds.txt"
        path.write_bytes(saved if isinstance(saved, bytes) else saved.encode())
        return [url.href for url in read_seed_file(path)]

    return read


@pytest.mark.parametrize(
    "saved",
    [
        f"{A}\n{B}",
        f"\ufeff{A}\r\n\r\n  {B} \r\n\r\n",
        f"{A}\r{B}\r",
        f"URL\n{A}\n{B}\n",
        f"My seeds\n\n# news\n{A}  # first\n{B}\n",
        "a.test/x,y\nb.test/café\n",
        f'"{A}"\n<{B}>\n',
        f"{A}\nhttps://b.test/café\n".encode("utf-16"),
        f"{A}\nhttps://b.test/café\n".encode("cp1252"),
        f'name,url\nFirst,"{A}"\nSecond,{B}\n,\n',
        f"sep=;\nHome;Start URL;Note\nhttps://other.test/;{A};x\n;{B};y\n;;no address yet\n",
        f"Seed list,,\n,,\nNo.\tWebsite\n1\t{A}\n2\t{B}\n",
        f'url,note\n"{A}","two\nlines"\n{B},\n',
        f"Adresse;Notiz\n{A};eins\n{B};zwei\n",
        f"First;{A}\nSecond;{B}\n",
        f'url,\n"{A}",\n{B},\n',
        f"url\n{A}\nurl\n{B}\n",
    ],
)
def test_a_seed_list_reads_the_same_however_it_was_saved(read, saved):
    assert read(saved) == [A, B]


@pytest.mark.parametrize(
    ("saved", "words"),
    [
        (f"{A}\n\nnot a url\n", r'seeds\.txt:3: "not a url" is not a URL'),
        (f"htp://a.test/\n{A}\n", r"seeds\.txt:1: .* not a valid http or https URL"),
        (f"{B} {B}\n", "a line of its own"),
        ("url\n\n", "no URL in this file"),
        ("https://a.test/x,1\nhttps://a.test/y,2\n", "Add a header line"),
        ("https://a.test/;https://b.test/\n", "which column"),
        (f'url,note\n{B},"open\n', "never closed"),
        (b"PK\x03\x04rest", "a spreadsheet"),
        (A.encode("utf-16-le"), "Save it as UTF-8"),
        (A.encode("utf-32"), "Save it as UTF-8"),
    ],
)
def test_a_list_that_cannot_be_read_for_sure_is_refused(read, saved, words):
    with pytest.raises(UsageError, match=words):
        read(saved)


@pytest.mark.parametrize(
    ("text", "href"),
    [
        ("example.com", "https://example.com/"),
        ("//example.com/a", "https://example.com/a"),
        ("example.com:443", "https://example.com/"),
        ("example.com:8080/a", "http://example.com:8080/a"),
        ("localhost", "http://localhost/"),
        ("127.0.0.1:8000", "http://127.0.0.1:8000/"),
        ("example.com/?next=http://b.test/", "https://example.com/?next=http://b.test/"),
    ],
)
def test_a_missing_scheme_is_supplied(text, href):
    assert parse_seed(text).href == href
