"""The first tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

_ROW_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "cookies",
        sa.Column("crawl_id", sa.Integer(), nullable=False),
        sa.Column("domain", sa.Text(), nullable=False),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("value", sa.Text()),
        sa.Column("secure", sa.Boolean(), nullable=False),
        sa.Column("expires", sa.Double()),
        sa.PrimaryKeyConstraint("crawl_id", "domain", "path", "name"),
    )
    op.create_table(
        "crawls",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("judging_digest", sa.Text()),
        sa.Column("access_digest", sa.Text()),
        sa.Column("reading_digest", sa.Text()),
        sa.Column("seeds_digest", sa.Text()),
        sa.Column("seed_count", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("search_index", sa.Text()),
        sa.Column("run_began_at", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.Column("run_pages", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("last_cursor", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("name"),
    )
    op.create_table(
        "edges",
        sa.Column("source_id", sa.BigInteger(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("target_id", sa.BigInteger(), nullable=False),
        sa.Column("relation", sa.Text(), nullable=False),
        sa.Column("anchor", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("source_id", "position"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "leases",
        sa.Column("token", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("crawl_id", sa.Integer(), nullable=False),
        sa.Column("worker_id", sa.BigInteger(), nullable=False),
        sa.Column("site", sa.Text(), nullable=False),
        sa.Column("link_id", sa.BigInteger()),
        sa.Column("delay", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("token"),
    )
    op.create_index("leases_site", "leases", ["site"])
    op.create_index("leases_worker", "leases", ["crawl_id", "worker_id"])
    op.create_table(
        "links",
        sa.Column("id", _ROW_ID, nullable=False),
        sa.Column("crawl_id", sa.Integer(), nullable=False),
        sa.Column("site", sa.Text(), nullable=False),
        sa.Column("key", sa.BigInteger(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("depth", sa.Integer()),
        sa.Column("priority", sa.Integer(), nullable=False),
        sa.Column("kind", sa.Text()),
        sa.Column("rules", sa.Text()),
        sa.Column("via", sa.Text()),
        sa.Column("parent_id", sa.BigInteger()),
        sa.Column("attempts", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.Column("lost", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.Column("handoffs", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.Column("retry", sa.Text()),
        sa.Column("due_at", sa.Double()),
        sa.Column("http_status", sa.Integer()),
        sa.Column("first_seen", sa.Double(), nullable=False),
        sa.Column("fetched_at", sa.Double()),
        sa.Column("request", sa.Text()),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(
        "links_due",
        "links",
        ["crawl_id", "due_at"],
        sqlite_where=sa.text("due_at IS NOT NULL"),
        postgresql_where=sa.text("due_at IS NOT NULL"),
    )
    op.create_index(
        "links_for_next_run",
        "links",
        ["crawl_id"],
        sqlite_where=sa.text("retry = 'run'"),
        postgresql_where=sa.text("retry = 'run'"),
    )
    op.create_index("links_identity", "links", ["crawl_id", "site", "key"], unique=True)
    op.create_index(
        "links_ready",
        "links",
        ["crawl_id", "site", "priority", "id"],
        sqlite_where=sa.text("state = 'queued' AND due_at IS NULL"),
        postgresql_where=sa.text("state = 'queued' AND due_at IS NULL"),
    )
    op.create_table(
        "outbox",
        sa.Column("link_id", _ROW_ID, autoincrement=False, nullable=False),
        sa.Column("crawl_id", sa.Integer(), nullable=False),
        sa.Column("cursor", sa.BigInteger(), nullable=False),
        sa.Column("claimed_by", sa.BigInteger()),
        sa.Column("refused", sa.Text()),
        sa.PrimaryKeyConstraint("link_id"),
    )
    op.create_index(
        "outbox_unsent",
        "outbox",
        ["crawl_id", "cursor"],
        sqlite_where=sa.text("refused IS NULL"),
        postgresql_where=sa.text("refused IS NULL"),
    )
    op.create_table(
        "pages",
        sa.Column("link_id", _ROW_ID, autoincrement=False, nullable=False),
        sa.Column("crawl_id", sa.Integer(), nullable=False),
        sa.Column("cursor", sa.BigInteger(), nullable=False),
        sa.Column("first_cursor", sa.BigInteger(), nullable=False),
        sa.Column("hidden", sa.Boolean(), nullable=False),
        sa.Column("depth", sa.Integer(), nullable=False),
        sa.Column("fetched_at", sa.Double(), nullable=False),
        sa.Column("changed_at", sa.Double(), nullable=False),
        sa.Column("language", sa.Text()),
        sa.Column("published_at", sa.Text()),
        sa.Column("content_type", sa.Text(), nullable=False),
        sa.Column("encoding", sa.Text(), nullable=False),
        sa.Column("text_hash", sa.Text(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("labels", sa.JSON(), nullable=False),
        sa.Column("fields", sa.JSON(), nullable=False),
        sa.Column("headings", sa.JSON()),
        sa.Column("headers", sa.JSON()),
        sa.Column("text", sa.Text()),
        sa.Column("body", sa.LargeBinary()),
        sa.PrimaryKeyConstraint("link_id"),
    )
    op.create_index("pages_cursor", "pages", ["crawl_id", "cursor"], unique=True)
    op.create_table(
        "proximities",
        sa.Column("site", sa.Text(), nullable=False),
        sa.Column("machine", sa.Text(), nullable=False),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("site", "machine"),
    )
    op.create_table(
        "queues",
        sa.Column("crawl_id", sa.Integer(), nullable=False),
        sa.Column("site", sa.Text(), nullable=False),
        sa.Column("ready_at", sa.Double()),
        sa.Column("waits_for", sa.Text()),
        sa.Column("bucket", sa.Integer(), nullable=False),
        sa.Column("handed_to", sa.BigInteger()),
        sa.Column("next_turn", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.Column("seeded", sa.Boolean(), server_default=sa.text("false"), nullable=False),
        sa.Column("delay", sa.Double()),
        sa.Column("failures", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.Column("paused_until", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.Column("last_success", sa.Double()),
        sa.Column("last_new_page", sa.Double()),
        sa.Column("problem", sa.Text()),
        sa.Column("rejected", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("queued", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("fetching", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("stored", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("redirected", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("skipped", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("failed", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.PrimaryKeyConstraint("crawl_id", "site"),
    )
    op.create_index(
        "queues_ready",
        "queues",
        ["crawl_id", "ready_at"],
        sqlite_where=sa.text("ready_at IS NOT NULL"),
        postgresql_where=sa.text("ready_at IS NOT NULL"),
    )
    op.create_index("queues_site", "queues", ["site"])
    op.create_table(
        "rate_clocks",
        sa.Column("crawl_id", sa.Integer(), nullable=False),
        sa.Column("domain", sa.Text(), nullable=False),
        sa.Column("next_at", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.PrimaryKeyConstraint("crawl_id", "domain"),
    )
    op.create_table(
        "robots_files",
        sa.Column("origin", sa.Text(), nullable=False),
        sa.Column("expires_at", sa.Double(), nullable=False),
        sa.Column("body", sa.LargeBinary()),
        sa.Column("problem", sa.Text()),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("location", sa.Text()),
        sa.Column("hops", sa.Integer(), nullable=False),
        sa.Column("crawl_id", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("origin"),
    )
    op.create_table(
        "sites",
        sa.Column("site", sa.Text(), nullable=False),
        sa.Column("resting", sa.JSON(), server_default=sa.text("'[]'"), nullable=False),
        sa.Column("held_until", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.Column("slowdown", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.Column("usual_latency", sa.Double()),
        sa.Column("recent_latency", sa.Double()),
        sa.Column("turn", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.PrimaryKeyConstraint("site"),
    )
    op.create_table(
        "workers",
        sa.Column("id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("crawl_id", sa.Integer(), nullable=False),
        sa.Column("machine", sa.Text(), nullable=False),
        sa.Column("pid", sa.Integer(), nullable=False),
        sa.Column("process_start", sa.Double(), nullable=False),
        sa.Column("capacity", sa.Integer(), nullable=False),
        sa.Column("heartbeat_at", sa.Double(), nullable=False),
        sa.Column("fetches", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
