"""Sitemaps' dates, what rendering has added, sites that are blocked, and details of pages that are not plain HTML."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_HIDDEN = sa.text("hidden")


def upgrade() -> None:
    op.add_column("links", sa.Column("modified", sa.Double()))
    op.add_column("edges", sa.Column("modified", sa.Double()))
    op.add_column("queues", sa.Column("blocked_by", sa.Text()))
    op.add_column("queues", sa.Column("challenges", sa.Integer(), nullable=False, server_default=sa.text("0")))
    op.add_column("queues", sa.Column("media", sa.BigInteger(), nullable=False, server_default=sa.text("0")))
    op.create_index("pages_hidden", "pages", ["crawl_id"], sqlite_where=_HIDDEN, postgresql_where=_HIDDEN)
    op.add_column("pages", sa.Column("details", sa.JSON(), nullable=False, server_default=sa.text("'{}'")))
    op.add_column("cookies", sa.Column("http_only", sa.Boolean(), nullable=False, server_default=sa.text("false")))
    op.create_table(
        "renderings",
        sa.Column("crawl_id", sa.Integer(), nullable=False),
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("history", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("crawl_id", "id"),
    )
