"""Collections whose duplicates are known: reprints that are made of real articles, and real edits."""

import random
import re
from collections.abc import Callable, Iterator
from itertools import cycle, pairwise
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from benchmarks.data_sets import rows_in
from silkline.content.plain_text import read_plain_text
from silkline.model.readings import Block, Reading
from silkline.model.urls import parse

ORIGINAL = "original"
SITES = 6
PARAGRAPHS = range(12, 61)  # of an article that is used
_CHINESE = "\u4e00-\u9fff"
_WORD = re.compile(f"[{_CHINESE}]|[A-Za-z]+")

Blocks = list[Block]


class Article(NamedTuple):
    title: str
    blocks: Blocks


class Page(NamedTuple):
    family: str  # pages of one family repeat each other
    kind: str
    reading: Reading


def english_articles(path: Path) -> Iterator[Article]:
    """The text is wrapped and indented, except for headings. The last paragraph is the licence."""
    for row in rows_in(path):
        chunks = row["text"].partition("Related subjects:")[2].partition("Retrieved from")[0].split("\n\n")[1:]
        blocks = [Block(" ".join(chunk.split()), 0 if chunk.startswith(" ") else 2) for chunk in chunks]
        yield Article(row["title"], [each for each in blocks if len(each.text) > (0 if each.level else 100)])


def chinese_articles(path: Path) -> Iterator[Article]:
    """The headings and prose of each page's latest version."""
    for row in rows_in(path):
        if row["role"] == "latest":
            blocks = read_plain_text(re.sub(r"(?s)```.*?```", "", row["text"])).blocks
            prose = [each for each in blocks if each.level or len(re.findall(f"[{_CHINESE}]", each.text)) >= 30]
            yield Article(PurePosixPath(row["page"]).stem, prose)


def real_edits(path: Path, rng: random.Random) -> list[Page]:
    """A page's top folder is its site, and its old versions are at other addresses there."""
    pages, sites = [], {}
    for number, row in enumerate(rows_in(path)):
        name = PurePosixPath(row["page"])
        reading = read_plain_text(row["text"], name.stem)
        reading.url = parse(f"http://site{sites.setdefault(name.parts[0], len(sites))}.test/{number}")
        pages.append(Page(row["page"], ORIGINAL if row["role"] == "latest" else row["role"], reading))
    return rng.sample(pages, len(pages))


class Press:
    """What it adds to a text comes from `spare` articles, which are not published."""

    def __init__(self, spare: list[Article], rng: random.Random) -> None:
        self._rng = rng
        paragraphs = [block for article in spare for block in _paragraphs(article.blocks)]
        rng.shuffle(paragraphs)
        self._notices, self._padding = paragraphs[:SITES], cycle(paragraphs[SITES:])
        self._words = _WORD.findall(" ".join(block.text for block in paragraphs))
        self.pages: list[Page] = []
        self.reprints: dict[str, Callable[[Blocks], list[Blocks]]] = {
            "same text": lambda blocks: [blocks],
            "head and tail": self._new_ends,
            "middle": self._new_middle,
            "reworded 2%": lambda blocks: [[self._reworded(block, 0.02) for block in blocks]],
            "reworded 5%": lambda blocks: [[self._reworded(block, 0.05) for block in blocks]],
            "reworded 10%": lambda blocks: [[self._reworded(block, 0.1) for block in blocks]],
            "reflowed": lambda blocks: [[_merged(part) for part in _parts(blocks, rng.randint(3, 6))]],
            "paginated": lambda blocks: _parts(blocks, rng.randint(2, 4)),
            "excerpt": lambda blocks: [rng.choice(_parts(blocks, 4))],
        }

    def publish(self, family: str, kind: str, title: str, blocks: Blocks) -> None:
        site = self._rng.randrange(SITES)
        url = parse(f"http://site{site}.test/{len(self.pages)}")
        blocks = [Block(title, 1), *blocks, self._notices[site]]
        reading = Reading(blocks=blocks, title=f"{title} | Site {site}", headline=title, url=url)
        self.pages.append(Page(family, kind, reading))

    def headline(self) -> str:
        return " ".join(self._rng.choices(self._words, k=5))

    def _added(self) -> Blocks:
        return [next(self._padding) for _ in range(self._rng.randint(1, 2))]

    def _new_ends(self, blocks: Blocks) -> list[Blocks]:
        kept = _parts(blocks, 10)[self._rng.randint(0, 2) : 10 - self._rng.randint(0, 2)]
        return [[*self._added(), *(block for part in kept for block in part), *self._added()]]

    def _new_middle(self, blocks: Blocks) -> list[Blocks]:
        parts = _parts(blocks, 10)
        dropped, replaced, lengthened = self._rng.sample(range(1, 9), 3)
        parts[dropped], parts[replaced] = [], self._added()
        parts[lengthened] += self._added()
        return [[block for part in parts for block in part]]

    def _reworded(self, block: Block, share: float) -> Block:
        """That share of the words is changed, deleted or followed by a new one. A Chinese character is a word."""

        def edited(word: re.Match[str]) -> str:
            if self._rng.random() >= share:
                return word[0]
            other, space = self._rng.choice(self._words), " " * word[0].isascii()
            return self._rng.choice([other, "", word[0] + space + other])

        return block if block.level else Block(_WORD.sub(edited, block.text))


def made_reprints(articles: Iterator[Article], most: int, rng: random.Random) -> list[Page]:
    """Of 10 articles, 6 get one reprint, 3 become decoys and 1 is spare. Half the reprints get a new headline."""
    usable = [article for article in articles if len(_paragraphs(article.blocks)) in PARAGRAPHS]
    chosen = rng.sample(usable, min(most, len(usable)))
    tenth = len(chosen) // 10
    spare, decoys, originals = chosen[:tenth], chosen[tenth : 4 * tenth], chosen[4 * tenth :]
    press = Press(spare, rng)
    for number, ((title, blocks), (kind, reprint)) in enumerate(zip(originals, cycle(press.reprints.items()))):
        press.publish(family := f"{title} ({number})", ORIGINAL, title, blocks)
        headline = rng.choice([title, press.headline()])
        for copy in reprint(blocks):
            press.publish(family, kind, headline, copy)
    for (title, blocks), kind in zip(decoys, cycle(["unrelated", "quoting", "short"])):
        if kind == "quoting":
            blocks = _paragraphs(blocks)[: rng.randint(3, 12)]
            blocks.insert(1, rng.choice(_paragraphs(rng.choice(originals).blocks)))
        elif kind == "short":
            blocks = _paragraphs(blocks)[:1]
        press.publish(f"{title} (decoy {len(press.pages)})", f"decoy: {kind}", title, blocks)
    return rng.sample(press.pages, len(press.pages))


def _paragraphs(blocks: Blocks) -> Blocks:
    return [block for block in blocks if not block.level]


def _merged(blocks: Blocks) -> Block:
    return Block(" ".join(block.text for block in _paragraphs(blocks)))


def _parts(blocks: Blocks, count: int) -> list[Blocks]:
    """Each has about as many paragraphs as the next. A heading stays with what follows it."""
    ends = [place + 1 for place, block in enumerate(blocks) if not block.level]
    cuts = [ends[len(ends) * part // count - 1] for part in range(1, count)]
    return [blocks[start:end] for start, end in pairwise([0, *cuts, len(blocks)])]
