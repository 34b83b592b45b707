"""Duplicates and traps. The next run reads the stored pages again, and fills the index."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_HELD = sa.text("trap IS NOT NULL AND state = 'rejected'")
_COPIES = sa.text("original IS NOT NULL")


def upgrade() -> None:
    op.add_column("links", sa.Column("fruitful", sa.Boolean(), server_default=sa.text("false"), nullable=False))
    op.add_column("links", sa.Column("trap", sa.BigInteger()))
    op.create_index("links_held", "links", ["crawl_id", "trap", "id"], sqlite_where=_HELD, postgresql_where=_HELD)
    op.add_column("pages", sa.Column("duplicate_of", sa.Text()))
    op.add_column("pages", sa.Column("duplicate_kind", sa.Text()))
    op.add_column("queues", sa.Column("wary", sa.Boolean(), server_default=sa.text("false"), nullable=False))
    op.add_column("queues", sa.Column("junk_share", sa.Double(), server_default=sa.text("0"), nullable=False))
    op.create_table(
        "fingerprints",
        sa.Column("crawl_id", sa.Integer(), nullable=False),
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("site", sa.Text(), nullable=False),
        sa.Column("arrival", sa.BigInteger(), nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("original", sa.BigInteger()),
        sa.Column("kind", sa.Text()),
        sa.Column("score", sa.Double()),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("keys", sa.LargeBinary(), nullable=False),
        sa.Column("fingerprint", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("crawl_id", "id"),
    )
    op.create_index(
        "fingerprints_copies",
        "fingerprints",
        ["crawl_id", "original", "site"],
        sqlite_where=_COPIES,
        postgresql_where=_COPIES,
    )
    op.create_table(
        "fingerprint_keys",
        sa.Column("crawl_id", sa.Integer(), nullable=False),
        sa.Column("key", sa.BigInteger(), nullable=False),
        sa.Column("holder", sa.BigInteger(), nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("crawl_id", "key", "holder"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "phrases",
        sa.Column("crawl_id", sa.Integer(), nullable=False),
        sa.Column("site", sa.Text(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("crawl_id", "site"),
    )
    op.create_table(
        "tallies",
        sa.Column("crawl_id", sa.Integer(), nullable=False),
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("site", sa.Text(), nullable=False),
        sa.Column("pattern", sa.Text(), nullable=False),
        sa.Column("parameter", sa.Text(), nullable=False),
        sa.Column("fetched", sa.BigInteger(), nullable=False),
        sa.Column("fruitful", sa.BigInteger(), nullable=False),
        sa.Column("junk", sa.BigInteger(), nullable=False),
        sa.Column("streak", sa.BigInteger(), nullable=False),
        sa.Column("cut_at", sa.Double()),
        sa.Column("retry_at", sa.Double()),
        sa.Column("sweep_at", sa.BigInteger(), nullable=False),
        sa.Column("witnesses", sa.JSON(), nullable=False),
        sa.Column("scouts", sa.Integer(), nullable=False),
        sa.Column("last_page", sa.BigInteger()),
        sa.PrimaryKeyConstraint("crawl_id", "id"),
    )
