"""A saved store of each format. `python -m tests.saved_stores.make` adds the current one."""

import gzip
import json
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from tests.support.local_web import Answer

FOLDER = Path(__file__).parent
STORE_FILE = Path("silkline-data/crawl/crawl.db")


class SavedStore(NamedTuple):
    """It holds its site too, so that no change to the tests' helpers can change what it is resumed on."""

    address: str
    port: int
    site: dict  # by path: the body, the status and the headers
    crawl_file: str
    sql: str
    rows: dict  # how many each table has
    printed: dict  # by command: its lines of JSON

    @classmethod
    def load(cls, revision):
        return cls(**json.loads(gzip.decompress((FOLDER / f"{revision}.json.gz").read_bytes())))

    def save(self, revision):
        (FOLDER / f"{revision}.json.gz").write_bytes(gzip.compress(json.dumps(self._asdict()).encode(), mtime=0))

    def restore(self, project):
        project.file.write_text(self.crawl_file)
        (project.folder / STORE_FILE).parent.mkdir(parents=True)
        with closing(sqlite3.connect(project.folder / STORE_FILE)) as database:
            database.executescript(self.sql)
            database.execute("PRAGMA journal_mode = WAL")

    def serve(self, web):
        pages = {path: Answer(*answer) for path, answer in self.site.items()}
        return web.site(pages, address=self.address, port=self.port)


def row_counts(path):
    with closing(sqlite3.connect(path)) as database:
        tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        return {name: database.execute(f'SELECT count(*) FROM "{name}"').fetchone()[0] for (name,) in tables}
