"""Ways to find reprints: the detector, and three simpler ones to compare it with.

The simpler ones get the detector's words and sentences, and see the whole collection at once.
"""

import tempfile
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
from datasketch import MinHash, MinHashLSH

from silkline.model.fingerprints import Kind
from silkline.model.readings import Reading
from silkline.pipelines.dedup.detector import DuplicateDetector, IncomingText
from silkline.pipelines.dedup.fingerprinting import fingerprint_of
from silkline.pipelines.dedup.hashing import shingles_of
from silkline.pipelines.dedup.stages import build_fingerprint
from silkline.stores.database import Database
from silkline.stores.store import Store

PAGES_A_TRANSACTION = 12  # as in a crawl of three sites with four connections each
PERMUTATIONS = 128
THRESHOLDS = 0.05, *(step / 10 for step in range(1, 10))
SENTENCE_COUNTS = 5, 10, 20
SHORTEST = 8  # words of a paragraph or sentence that counts
MOST_PAGES = 10  # a paragraph or sentence that is on more is boilerplate

Labels = dict[int, int]  # for each copy its original, by their places in the collection
Trials = Iterator[tuple[str, Labels]]  # settings, each with what it finds


def admit(store: Store, readings: Sequence[Reading], stages: Collection[Kind]) -> None:
    """Looks each page up and commits it, as a crawl would. Its id is its URL."""
    for start in range(0, len(readings), PAGES_A_TRANSACTION):
        some = readings[start : start + PAGES_A_TRANSACTION]
        with store.write() as transaction:
            arrivals = [
                IncomingText(each.url.key, each.url.href, each.url.site, number, build_fingerprint(each, stages))
                for each, number in zip(some, transaction.crawl.allocate_cursors(len(some)), strict=True)
            ]
            DuplicateDetector(transaction.fingerprints).admit(arrivals)
            transaction.fingerprints.save()


def detected(readings: Sequence[Reading], stages: Collection[Kind]) -> Labels:
    places = {reading.url.href: place for place, reading in enumerate(readings)}
    with tempfile.TemporaryDirectory() as scratch, closing(Database.in_file(Path(scratch) / "crawl.db")) as database:
        store = Store.open(database, "reprints")
        admit(store, readings, stages)
        with store.read() as transaction:
            return {places[found.id]: places[found.original] for found in transaction.reports.duplicates()}


class Baselines:
    """Each labels a page as a copy of the longer page that scores highest."""

    def __init__(self, readings: Sequence[Reading]) -> None:
        self._texts = [fingerprint_of(reading) for reading in readings]
        self._ranks = [(len(text.words), -place) for place, text in enumerate(self._texts)]

    def minhash_lsh(self) -> Trials:
        index = MinHashLSH(threshold=0.8, num_perm=PERMUTATIONS)
        minhashes = _minhashes(text.words for text in self._texts)
        for place, minhash in enumerate(minhashes):
            index.insert(place, minhash)
        scores = [{other: one.jaccard(minhashes[other]) for other in index.query(one)} for one in minhashes]
        return self._trials("any candidate of an index for 0.8", scores, [0])

    def minhash_tuned(self) -> Trials:
        """The most that MinHash can do: without boilerplate, and with no index to lose pairs."""
        pages = _without_boilerplate([_cut(text.words, text.sentence_ends, 1) for text in self._texts])
        minhashes = _minhashes(np.frombuffer(b"".join(sentences), np.uint16) for sentences in pages)
        table = np.array([minhash.hashvalues for minhash in minhashes])
        rows = ((table == each.hashvalues).mean(axis=1) * (not each.is_empty()) for each in minhashes)
        scores = [{int(other): row[other] for other in np.flatnonzero(row >= THRESHOLDS[0])} for row in rows]
        return self._trials("Jaccard {}, all pairs compared", scores)

    def paragraphs(self) -> Trials:
        pieces = _without_boilerplate([_cut(text.words, text.paragraph_ends) for text in self._texts])
        return self._trials("{} of the paragraphs", _containments(pieces, pieces))

    def long_sentences(self) -> Trials:
        pieces = _without_boilerplate([_cut(text.words, text.sentence_ends) for text in self._texts])
        for count in SENTENCE_COUNTS:
            longest = [sorted(each, key=len, reverse=True)[:count] for each in pieces]
            yield from self._trials(f"{{}} of the {count} longest", _containments(longest, pieces))

    def _trials(self, setting: str, scores: list[dict[int, float]], thresholds: Iterable[float] = THRESHOLDS) -> Trials:
        best = {}
        for place, row in enumerate(scores):
            if longer := [(score, other) for other, score in row.items() if self._ranks[other] > self._ranks[place]]:
                best[place] = max(longer)
        for least in thresholds:
            yield setting.format(least), {place: other for place, (score, other) in best.items() if score >= least}


def shared(copy: Reading, original: Reading) -> float:
    """The share of the copy's shingles that the original has."""
    ours, theirs = (shingles_of(fingerprint_of(each).words) for each in (copy, original))
    return float(np.isin(ours, theirs).mean())


def _minhashes(texts: Iterable[np.ndarray]) -> list[MinHash]:
    return MinHash.bulk((shingles_of(words).tolist() for words in texts), num_perm=PERMUTATIONS, hashfunc=int)


def _cut(words: np.ndarray, ends: np.ndarray, shortest: int = SHORTEST) -> list[bytes]:
    return list(dict.fromkeys(piece.tobytes() for piece in np.split(words, ends) if len(piece) >= shortest))


def _without_boilerplate(pages: list[list[bytes]]) -> list[list[bytes]]:
    counts = Counter(piece for page in pages for piece in page)
    return [[piece for piece in page if counts[piece] <= MOST_PAGES] for page in pages]


def _containments(sought: list[list[bytes]], held: list[list[bytes]]) -> list[dict[int, float]]:
    """For each page, the share of what is sought of it that each other page holds."""
    holders = defaultdict(list)
    for place, pieces in enumerate(held):
        for piece in pieces:
            holders[piece].append(place)
    votes = (Counter(other for piece in pieces for other in holders[piece]) for pieces in sought)
    return [{other: n / len(pieces) for other, n in each.items()} for each, pieces in zip(votes, sought, strict=True)]
