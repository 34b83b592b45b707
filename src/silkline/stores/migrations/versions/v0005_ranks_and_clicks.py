"""Link analysis, what a search needs, and the search page's log."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

_ROW_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("pages", sa.Column("emphasis", sa.JSON(), nullable=False, server_default=sa.text("'[]'")))
    redirected = sa.text("state = 'redirected'")
    op.create_index(
        "links_redirected", "links", ["crawl_id", "fetched_at"], sqlite_where=redirected, postgresql_where=redirected
    )
    op.create_table(
        "ranks",
        sa.Column("link_id", _ROW_ID, autoincrement=False, nullable=False),
        sa.Column("crawl_id", sa.Integer(), nullable=False),
        sa.Column("pagerank", sa.Double(), nullable=False),
        sa.Column("topical", sa.Double()),
        sa.Column("standing", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("link_id"),
    )
    op.add_column("crawls", sa.Column("ranked_at", sa.Double()))
    op.add_column("crawls", sa.Column("taken_up_to", sa.BigInteger()))
    op.create_table(
        "queries",
        sa.Column("crawl_id", sa.Integer(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("query", sa.Text(), nullable=False),
        sa.Column("hits", sa.BigInteger(), nullable=False),
    )
    op.create_table(
        "samples",
        sa.Column("crawl_id", sa.Integer(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("kept_until", sa.Double(), nullable=False),
        sa.Column("run_began_at", sa.Double(), nullable=False),
        sa.Column("fetches", sa.BigInteger(), nullable=False),
        sa.Column("harvest_rate", sa.Double()),
        sa.Column("states", sa.JSON(), nullable=False),
        sa.Column("traffic", sa.JSON(), nullable=False),
        sa.Column("recent_harvest_rate", sa.Double()),
        sa.PrimaryKeyConstraint("crawl_id", "at"),
    )
    op.create_index("changes_link", "changes", ["link_id"])
    op.create_table(
        "clicks",
        sa.Column("crawl_id", sa.Integer(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("query", sa.Text(), nullable=False),
        sa.Column("link_id", sa.BigInteger(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
    )
    op.create_index("queries_at", "queries", ["crawl_id", "at"])
    op.create_index("clicks_link", "clicks", ["link_id"])
