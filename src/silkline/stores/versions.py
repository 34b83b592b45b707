"""The store's format version, and upgrades from earlier ones."""

import logging
from pathlib import Path

from sqlalchemy import Connection, inspect, text
from sqlalchemy.schema import CreateSchema

from silkline import __version__
from silkline.errors import StoreError
from silkline.stores.database import SCHEMA, Database
from silkline.stores.tables import metadata

REVISIONS = ("0001", "0002", "0003", "0004", "0005", "0006", "0007", "0008", "0009")
"""Every revision in migrations/versions, oldest first. Listed so that a current store opens without Alembic."""

VERSION_TABLE = "silkline_version"
_UPGRADE_LOCK_ID = 0  # other advisory locks use crawl ids, which start at 1


def stored_revision(database: Database) -> str | None:
    """Return the store's format revision, or None if the database has no store.

    Raise `StoreError`, without writing anything, if a newer silkline made the store.
    """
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
    """Create the store's tables, or upgrade them to the current revision."""
    if stored_revision(database) != REVISIONS[-1]:
        database.enable_wal()
        with database.write() as connection:  # one transaction: a kill leaves the old format intact
            database.lock_exclusively(connection, _UPGRADE_LOCK_ID)  # several workers may start at once
            if not (database.embedded or inspect(connection).has_schema(SCHEMA)):
                connection.execute(CreateSchema(SCHEMA))
            if inspect(connection).has_table(VERSION_TABLE):
                upgrade(connection)
            else:
                _create(connection)


def _create(connection: Connection) -> None:
    """Create the current schema directly, to save the time that importing Alembic takes."""
    metadata.create_all(connection)
    connection.execute(text(f"CREATE TABLE {VERSION_TABLE} (version_num VARCHAR(32) NOT NULL PRIMARY KEY)"))
    connection.execute(text(f"INSERT INTO {VERSION_TABLE} VALUES (:revision)"), {"revision": REVISIONS[-1]})


def upgrade(connection: Connection, revision: str = "head") -> None:
    """Run the Alembic migrations up to `revision`."""
    from alembic import command
    from alembic.config import Config

    logging.getLogger("alembic").setLevel(logging.WARNING)
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    command.upgrade(config, revision)
