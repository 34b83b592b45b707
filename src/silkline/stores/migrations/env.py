"""Alembic runs this, on the connection that `silkline.stores.versions` hands it."""

from alembic import context

from silkline.stores.tables import metadata
from silkline.stores.versions import VERSION_TABLE

context.configure(context.config.attributes["connection"], target_metadata=metadata, version_table=VERSION_TABLE)
context.run_migrations()
