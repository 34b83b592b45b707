"""Add the tables through which workers record without a shared lock."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    row_id = sa.BigInteger().with_variant(sa.Integer, "sqlite")
    op.create_table(
        "site_deltas",
        sa.Column("id", row_id, primary_key=True),
        sa.Column("crawl_id", sa.Integer(), nullable=False),
        sa.Column("site", sa.Text(), nullable=False),
        sa.Column("bucket", sa.Integer(), nullable=False),
        sa.Column("due_at", sa.Double(), nullable=False),
        sa.Column("delta", sa.Text(), nullable=False),
    )
    op.create_index("site_deltas_site", "site_deltas", ["crawl_id", "site"])
    op.create_index("site_deltas_due", "site_deltas", ["crawl_id", "due_at"])
    op.create_table(
        "unsettled",
        sa.Column("id", row_id, primary_key=True),
        sa.Column("crawl_id", sa.Integer(), nullable=False),
        sa.Column("link_id", sa.BigInteger(), nullable=False),
        sa.Column("result", sa.LargeBinary(), nullable=False),
        sa.Column("body", sa.LargeBinary()),
    )
    op.create_index("unsettled_order", "unsettled", ["crawl_id", "id"])
    if op.get_bind().dialect.name == "postgresql":
        # These rows live for moments. Vacuum must keep up, and must not lock a table to shorten it.
        for table in ("site_deltas", "unsettled", "leases"):
            op.execute(f"ALTER TABLE {table} SET (autovacuum_vacuum_cost_delay = 0, vacuum_truncate = false)")
