"""Reading a ratings file."""

import pytest

from silkline.analytics.recommendations.ratings_file import read_ratings
from silkline.errors import UsageError

RATINGS = "visitor,url,rating\nann,http://a.test/1,4.5\nZoë,http://a.test/2,1\n"


@pytest.mark.parametrize(
    "saved",
    [
        *(RATINGS.replace("\n", end).encode() for end in ("\n", "\r\n", "\r", "\n\n", ",,\n,,,,\n")),
        *(RATINGS.replace(",", separator).encode() for separator in (";", "\t", "|", ", ")),
        *(RATINGS.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")),
        f"sep=;\n{RATINGS.replace(',', ';').replace('4.5', '4,5')}".encode(),
        RATINGS.partition("\n")[2].encode(),
        RATINGS.replace("4.5", "4.50E+00").encode(),
        f"Readers' poll,,\n# of May\n\n{RATINGS}".encode(),
        f"{RATINGS}visitor,url,rating\nbob,http://a.test/3,\n".encode(),
        "Page,Score,User,URL,Rating\nTea,70,ann,http://a.test/1,4.5\nCars,9,Zoë,http://a.test/2,1".encode(),
        'Stars,Note,URL,User ID\n"4,5","a,\nb",http://a.test/1,ann\n1,,http://a.test/2,Zoë'.encode(),
    ],
)
def test_a_ratings_file_reads_the_same_however_it_was_saved(tmp_path, saved):
    (path := tmp_path / "ratings.csv").write_bytes(saved)
    found = [(visitor, url.path, value) for visitor, url, value in read_ratings(path)]
    assert found == [("ann", "/1", 4.5), ("Zoë", "/2", 1)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n", "no rating in this file"),
        ("visitor,url,rating\n", "no rating in this file"),
        ("a,b\n", ":1: cannot tell the columns"),
        ("ann,http://a.test/,good\nbob,http://a.test/,4", ":1: cannot tell the columns"),
        (RATINGS + "#12,http://a.test/,good", ':4: the rating "good"'),
        (RATINGS + "bob,http://a.test/,nan", ':4: the rating "nan" is not a number'),
        (RATINGS + "bob,http://a.test/,4,5", ":4: this row has more cells"),
        (RATINGS + ",http://a.test/,4", ":4: a row needs a visitor"),
        (RATINGS + "bob,/page,4", ':4: "/page" is not a URL'),
    ],
)
def test_a_wrong_ratings_file_is_refused_with_its_line(tmp_path, text, message):
    (path := tmp_path / "ratings.csv").write_text(text)
    with pytest.raises(UsageError, match=message):
        list(read_ratings(path))
