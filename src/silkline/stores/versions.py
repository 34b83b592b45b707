"""The store's format version, and upgrades from earlier ones."""

import logging
from pathlib import Path

from sqlalchemy import Connection, inspect, text
from sqlalchemy.schema import CreateSchema

from silkline import __version__
from silkline.errors import StoreError
from silkline.stores.database import SCHEMA, Database
from silkline.stores.tables import metadata

REVISIONS = ("0001", "0002", "0003", "0004", "0005", "0006", "0007")
"""Every revision in migrations/versions, oldest first. Listed so that a current store opens without Alembic."""

VERSION_TABLE = "silkline_version"
_UPGRADING = 0  # crawls, which take turns too, are numbered from 1


def stored_revision(database: Database) -> str | None:
    """None for a database without a store. Raises StoreError for one of a newer version, having written nothing."""
    with database.read() as connection:
        if not inspect(connection).has_table(VERSION_TABLE):
            return None
        revision: str | None = connection.execute(text(f"SELECT version_num FROM {VERSION_TABLE}")).scalar()
    if revision is not None and revision not in REVISIONS:
        raise StoreError(
            f"The store {database.label} was made by a newer silkline (format {revision}; "
            f"silkline {__version__} reads up to {REVISIONS[-1]}). It was left untouched. Upgrade silkline to use it."
        )
    return revision


def migrate(database: Database) -> None:
    if stored_revision(database) != REVISIONS[-1]:
        database.allow_readers_while_writing()
        with database.write() as connection:  # one transaction: a kill leaves the old format whole
            database.lock_exclusively(connection, _UPGRADING)  # of workers that start together, the others find it done
            if not (database.embedded or inspect(connection).has_schema(SCHEMA)):
                connection.execute(CreateSchema(SCHEMA))
            if inspect(connection).has_table(VERSION_TABLE):
                upgrade(connection)
            else:
                _create(connection)


def _create(connection: Connection) -> None:
    """What the migrations would make, without the time that it takes to load Alembic."""
    metadata.create_all(connection)
    connection.execute(text(f"CREATE TABLE {VERSION_TABLE} (version_num VARCHAR(32) NOT NULL PRIMARY KEY)"))
    connection.execute(text(f"INSERT INTO {VERSION_TABLE} VALUES (:revision)"), {"revision": REVISIONS[-1]})


def upgrade(connection: Connection, revision: str = "head") -> None:
    from alembic import command
    from alembic.config import Config

    logging.getLogger("alembic").setLevel(logging.WARNING)
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    command.upgrade(config, revision)
