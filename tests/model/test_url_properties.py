"""Property tests of URL identity."""

from urllib.parse import urlsplit

from hypothesis import assume, given
from hypothesis import strategies as st

from silkline.model.urls import Resolver, parse, split
from tests.support.hypothesis_settings import joined, seeded

HREFS = st.builds(
    str.__add__,
    st.sampled_from(
        ["", "/", "../", "//b.test", "http://a.test", "HTTPS://WWW.A.test:443/", "http:", "http://0x7f.1/"]
    ),
    joined(
        [*"/./..?#&=;:@\\ \ta~é中|^[%", "../", "//", "%2e", "%2F", "%7e", "%c3%a9", "%41", "utm_a", ":80", "b.html"]
    ),
)
BASES = st.sampled_from(["http://a.test/", "http://a.test/x/y/z?q=/1/", "https://[::1]:8/x//", "http://a.test/%7e/"])
NAMES = st.text("abc~-", min_size=1, max_size=3)
PATHS, QUERIES = st.lists(NAMES, max_size=3), st.dictionaries(NAMES, NAMES, max_size=3)


def spelt(path, pairs, origin="http://a.test"):
    return f"{origin}/{'/'.join(path)}?{'&'.join(f'{name}={value}' for name, value in pairs)}"


class TestUrlIdentity:
    @seeded(400)
    @given(HREFS, BASES)
    def test_the_resolvers_fast_path_agrees_with_the_parser(self, href, base):
        assert Resolver(parse(base)).resolve(href) == parse(href, base)

    @seeded(200)
    @given(HREFS, BASES)
    def test_a_stored_url_reads_back_as_itself(self, href, base):
        assume(url := parse(href, base))
        assert parse(url.href) == split(url.href) == url
        assert url.href.isascii()
        assert url.href.isprintable()
        assert (urlsplit(url.href).fragment, urlsplit(url.href).username) == ("", None)

    @seeded(100)
    @given(PATHS, QUERIES, st.randoms(use_true_random=True))
    def test_every_spelling_has_one_key(self, path, query, random):
        def escaped(text):
            return "".join(random.choice([each, f"%{ord(each):x}", f"%{ord(each):X}"]) for each in text)

        pairs = [(escaped(name), escaped(value)) for name, value in query.items()] + [("utm_source", "x")]
        random.shuffle(pairs)
        other = spelt([".", "up", "..", *map(escaped, path or [""])], pairs, "HTTP://me@A.Test:80") + "#part"
        assert parse(other).key == parse(spelt(path, query.items())).key

    @seeded(100)
    @given(PATHS, QUERIES, NAMES)
    def test_other_pages_have_other_keys(self, path, query, name):
        pairs, path = list(query.items()), ["top", *path]
        hrefs = [spelt(path, pairs, origin) for origin in ("http://a.test", "https://a.test", "http://www.a.test")]
        hrefs += [spelt(other, pairs) for other in ([*path, ""], [*path, name], ["TOP", *path[1:]])]
        hrefs += [spelt([*path[:-1], f"{path[-1]}%2F{name}"], pairs)]
        hrefs += [spelt(path, [*pairs, (name, first), (name, second)]) for first, second in ("12", "21")]
        assert len({parse(href).key for href in hrefs}) == len(hrefs)
