"""Add a code beside each reason that the program acts on, and rename a table and some columns."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


_RENAMED_COLUMNS = [
    ("sites", "resting", "free_at"),
    ("queues", "wary", "has_traps"),
    ("links", "worth", "value"),
    ("pattern_stats", "worth", "value"),
    ("pattern_stats", "witnesses", "idle_samples"),
    ("pattern_stats", "scouts", "probes"),
]


def upgrade() -> None:
    op.rename_table("tallies", "pattern_stats")
    for table, old, new in _RENAMED_COLUMNS:
        op.execute(f"ALTER TABLE {table} RENAME COLUMN {old} TO {new}")

    op.add_column("links", sa.Column("reason_code", sa.Text()))
    op.add_column("queues", sa.Column("wait_code", sa.Text()))
    op.add_column("checks", sa.Column("reason_code", sa.Text()))
    # These sentences are the ones that format 0006 stored.
    op.execute(
        "UPDATE links SET reason_code = 'too_far' "
        "WHERE reason = 'too many off-topic pages in a row lead to it (topic.tunnel)'"
    )
    op.execute("UPDATE links SET reason_code = 'type_not_read' WHERE reason LIKE 'not a type that this crawl takes%'")
    op.execute("UPDATE queues SET wait_code = 'next_check' WHERE waits_for = 'its next check'")

    pages = sa.table("pages", sa.column("link_id"), sa.column("details", sa.JSON()))
    checks = sa.table("checks", sa.column("link_id"), sa.column("reason_code"))
    why = pages.c.details["unrendered_because"].as_string()
    unrendered = sa.select(pages.c.link_id).where(why == "it seems to need a browser, and there is none")
    op.execute(checks.update().where(checks.c.link_id.in_(unrendered)).values(reason_code="no_browser"))
