"""Training data for a topic: example pages, a sample of other pages, and the link model's weights."""

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

from sqlalchemy import BigInteger, ColumnElement, Connection, delete, select, update

from silkline.stores.statements import among, listed, pack, upsert
from silkline.stores.tables import crawls, examples, link_models

_SAVE, _SAVE_MODEL = upsert(examples), upsert(link_models)


class ExampleOrigin(StrEnum):
    """Where a training example and its label came from."""

    CORRECTION = "correction"  # by `silkline label`
    CRAWL_FILE = "crawl file"  # a seed, or a URL under `topic.examples`
    SAMPLE = "sample"  # labelled by the classifier alone


class Example(NamedTuple):
    """A serialised page with its relevance label. `key` is the key of the page's URL."""

    key: int
    source: ExampleOrigin
    relevant: bool
    page: bytes


class ExampleTable:
    """Reads and writes the `examples` and `link_models` tables."""

    def __init__(self, connection: Connection, crawl: int) -> None:
        self._connection = connection
        self._crawl = crawl

    @property
    def _of_crawl(self) -> ColumnElement[bool]:
        return examples.c.crawl_id == self._crawl

    def all(self) -> list[Example]:
        rows = self._connection.execute(select(*(examples.c[name] for name in Example._fields)).where(self._of_crawl))
        return sorted(Example(key, ExampleOrigin(source), relevant, page) for key, source, relevant, page in rows)

    def version(self) -> int:
        """Return a counter that increases with each correction."""
        statement = select(crawls.c.examples_version).where(crawls.c.id == self._crawl)
        return int(self._connection.execute(statement).scalar_one())

    def add(self, new_examples: Iterable[Example]) -> None:
        """Insert or replace examples. A sampled page never replaces an existing example."""
        for example in sorted(new_examples):
            row = {"crawl_id": self._crawl, **example._asdict()}
            if example.source is ExampleOrigin.CORRECTION:
                self.announce_change()
            elif (
                example.source is ExampleOrigin.SAMPLE
                and self._connection.execute(select(1).where(self._of_crawl, examples.c.key == example.key)).first()
            ):
                continue
            self._connection.execute(_SAVE(self._connection), row)

    def drop_from_sample(self, keys: Iterable[int]) -> None:
        conditions = (examples.c.source == ExampleOrigin.SAMPLE, among(examples.c.key, listed(BigInteger)))
        self._connection.execute(delete(examples).where(self._of_crawl, *conditions), {"batch": pack(keys)})

    def keep_only_corrections(self) -> None:
        self._connection.execute(delete(examples).where(self._of_crawl, examples.c.source != ExampleOrigin.CORRECTION))

    def model(self, *, locked: bool = False) -> bytes | None:
        """Return the link model's weights, or None. With `locked`, lock their row until the commit."""
        statement = select(link_models.c.weights).where(link_models.c.crawl_id == self._crawl)
        return self._connection.execute(statement.with_for_update() if locked else statement).scalar()

    def save_model(self, weights: bytes) -> None:
        self._connection.execute(_SAVE_MODEL(self._connection), {"crawl_id": self._crawl, "weights": weights})

    def announce_change(self) -> None:
        """Make every worker fit its classifier again."""
        statement = update(crawls).values(examples_version=crawls.c.examples_version + 1)
        self._connection.execute(statement.where(crawls.c.id == self._crawl))
