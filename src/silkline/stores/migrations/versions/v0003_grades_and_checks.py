"""Link grades, topics and revisits. Every stored page gets a check."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_ROW_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_FRESH = sa.text("fresh AND state = 'queued' AND due_at IS NULL")
_NOT_A_HUB = sa.text("traffic <> 'Freshness-CHK'")


def upgrade() -> None:
    _add_columns()
    _add_tables()
    op.create_index("links_fresh", "links", ["crawl_id", "site", "id"], sqlite_where=_FRESH, postgresql_where=_FRESH)
    op.create_index("checks_of_site", "checks", ["crawl_id", "site", "traffic", "due_at"])
    op.create_index(
        "checks_coming", "checks", ["crawl_id", "due_at"], sqlite_where=_NOT_A_HUB, postgresql_where=_NOT_A_HUB
    )
    op.create_index("changes_at", "changes", ["crawl_id", "at"])
    # The next run reads the pages again, which gives them their digests, and holds these times within its bounds.
    op.execute(
        "INSERT INTO checks (link_id, crawl_id, site, traffic, due_at, visited_at, failures, digest, history) "
        "SELECT link_id, pages.crawl_id, site, 'Update-CHK', pages.fetched_at + 86400, pages.fetched_at, 0, 0, '[]' "
        "FROM pages JOIN links ON links.id = link_id"
    )
    op.execute("UPDATE crawls SET reading_digest = NULL")


def _add_columns() -> None:
    for table, name, kind, default in (
        ("crawls", "planning_digest", sa.Text(), None),
        ("crawls", "topic_digest", sa.Text(), None),
        ("crawls", "corrected", sa.Boolean(), "false"),
        ("crawls", "examples_version", sa.BigInteger(), "0"),
        ("crawls", "run_harvest", sa.Text(), "''"),
        ("crawls", "run_watches", sa.Boolean(), "false"),
        ("crawls", "run_checks", sa.BigInteger(), "0"),
        ("crawls", "history", sa.JSON(), "'[]'"),
        ("queues", "check_at", sa.Double(), None),
        ("queues", "harvested", sa.BigInteger(), "0"),
        ("queues", "has_fresh", sa.Boolean(), "false"),
        ("queues", "mix", sa.JSON(), "'[]'"),
        ("queues", "requests", sa.JSON(), "'{}'"),
        ("links", "fresh", sa.Boolean(), "false"),
        ("links", "worth", sa.Double(), None),
        ("links", "is_index", sa.Boolean(), "false"),
        ("links", "evidence", sa.LargeBinary(), None),
        ("links", "cash", sa.Double(), None),
        ("pages", "hidden_as_copy", sa.Boolean(), "false"),
        ("pages", "relevance", sa.Double(), None),
        ("pages", "packed_text", sa.LargeBinary(), None),
        ("tallies", "history", sa.JSON(), "'[]'"),
        ("tallies", "worth", sa.Double(), "0"),
    ):
        op.add_column(table, sa.Column(name, kind, nullable=not default, server_default=default and sa.text(default)))


def _add_tables() -> None:
    op.create_table(
        "examples",
        sa.Column("crawl_id", sa.Integer(), nullable=False),
        sa.Column("key", sa.BigInteger(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("relevant", sa.Boolean(), nullable=False),
        sa.Column("page", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("crawl_id", "key"),
    )
    op.create_table(
        "link_models",
        sa.Column("crawl_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("weights", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("crawl_id"),
    )
    op.create_table(
        "checks",
        sa.Column("link_id", _ROW_ID, autoincrement=False, nullable=False),
        sa.Column("crawl_id", sa.Integer(), nullable=False),
        sa.Column("site", sa.Text(), nullable=False),
        sa.Column("traffic", sa.Text(), nullable=False),
        sa.Column("due_at", sa.Double()),
        sa.Column("visited_at", sa.Double(), nullable=False),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.Column("redirects", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.Column("digest", sa.BigInteger()),
        sa.Column("etag", sa.Text()),
        sa.Column("last_modified", sa.Text()),
        sa.Column("history", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("link_id"),
    )
    op.create_table(
        "changes",
        sa.Column("crawl_id", sa.Integer(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("link_id", sa.BigInteger(), nullable=False),
        sa.Column("change", sa.Text(), nullable=False),
        sa.Column("diff", sa.Text()),
    )
