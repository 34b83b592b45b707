"""What a topic's models are rebuilt from: example pages, a sample of the others, and the link model's weights."""

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

from sqlalchemy import BigInteger, ColumnElement, Connection, delete, select, update

from silkline.stores.statements import among, listed, pack, upsert
from silkline.stores.tables import crawls, examples, link_models

_SAVE, _SAVE_MODEL = upsert(examples), upsert(link_models)


class Source(StrEnum):
    CORRECTION = "correction"  # by `silkline label`
    CRAWL_FILE = "crawl file"  # a seed, or a URL under `topic.examples`
    SAMPLE = "sample"  # labelled by the classifier alone


class Example(NamedTuple):
    key: int
    source: Source
    relevant: bool
    page: bytes


class ExampleTable:
    def __init__(self, connection: Connection, crawl: int) -> None:
        self._connection = connection
        self._crawl = crawl

    @property
    def _here(self) -> ColumnElement[bool]:
        return examples.c.crawl_id == self._crawl

    def all(self) -> list[Example]:
        rows = self._connection.execute(select(*(examples.c[name] for name in Example._fields)).where(self._here))
        return sorted(Example(key, Source(source), relevant, page) for key, source, relevant, page in rows)

    def version(self) -> int:
        """It rises with each correction."""
        statement = select(crawls.c.examples_version).where(crawls.c.id == self._crawl)
        return int(self._connection.execute(statement).scalar_one())

    def add(self, some: Iterable[Example]) -> None:
        """A page of the sample never replaces another example."""
        for example in sorted(some):
            row = {"crawl_id": self._crawl, **example._asdict()}
            if example.source is Source.CORRECTION:
                self._raise_version()
            elif (
                example.source is Source.SAMPLE
                and self._connection.execute(select(1).where(self._here, examples.c.key == example.key)).first()
            ):
                continue
            self._connection.execute(_SAVE(self._connection), row)

    def drop_from_sample(self, keys: Iterable[int]) -> None:
        named = (examples.c.source == Source.SAMPLE, among(examples.c.key, listed(BigInteger)))
        self._connection.execute(delete(examples).where(self._here, *named), {"batch": pack(keys)})

    def keep_only_corrections(self) -> None:
        self._connection.execute(delete(examples).where(self._here, examples.c.source != Source.CORRECTION))

    def model(self, *, locked: bool = False) -> bytes | None:
        statement = select(link_models.c.weights).where(link_models.c.crawl_id == self._crawl)
        return self._connection.execute(statement.with_for_update() if locked else statement).scalar()

    def save_model(self, weights: bytes) -> None:
        self._connection.execute(_SAVE_MODEL(self._connection), {"crawl_id": self._crawl, "weights": weights})

    def _raise_version(self) -> None:
        raised = update(crawls).values(examples_version=crawls.c.examples_version + 1)
        self._connection.execute(raised.where(crawls.c.id == self._crawl))
