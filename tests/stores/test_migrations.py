"""The migrations, and the schema that they make."""

from pathlib import Path

from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import inspect, select

from silkline.stores import versions
from silkline.stores.store import Store
from silkline.stores.tables import crawls, metadata
from tests.simulation import go_back_to


def test_an_upgrade_gives_each_crawl_its_own_salt(database):
    go_back_to(database, "0005")
    with database.write() as connection:
        connection.exec_driver_sql("INSERT INTO crawls (name) VALUES ('one'), ('two')")
    versions.migrate(database)
    Store.open(database, "three")
    with database.read() as connection:
        assert [len(salt) for salt in set(connection.execute(select(crawls.c.salt)).scalars())] == [32] * 3


def test_the_migrations_make_the_schema(database):
    go_back_to(database, "head")
    with database.read() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": versions.VERSION_TABLE})
        assert compare_metadata(context, metadata) == []


def test_a_new_store_has_partial_indexes(database):
    Store.open(database, "new")
    with database.read() as connection:
        indexes = {index["name"]: index for index in inspect(connection).get_indexes("links")}
    assert "queued" in str(indexes["links_ready"]["dialect_options"][f"{connection.dialect.name}_where"])


def test_every_migration_is_listed():
    scripts = ScriptDirectory(Path(versions.__file__).with_name("migrations"))
    assert tuple(script.revision for script in scripts.walk_revisions())[::-1] == versions.REVISIONS
