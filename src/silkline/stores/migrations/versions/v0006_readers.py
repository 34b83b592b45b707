"""Access logs, ratings, and how much each page is read."""

import secrets

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

_ROW_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("crawls", sa.Column("salt", sa.Text()))
    connection = op.get_bind()
    for (crawl,) in connection.execute(sa.text("SELECT id FROM crawls")).all():
        salting = sa.text("UPDATE crawls SET salt = :salt WHERE id = :id")
        connection.execute(salting, {"salt": secrets.token_hex(16), "id": crawl})
    op.create_table(
        "views",
        sa.Column("crawl_id", sa.Integer(), primary_key=True),
        sa.Column("at", sa.BigInteger(), primary_key=True),
        sa.Column("line", sa.BigInteger(), primary_key=True),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("visitor", sa.BigInteger(), nullable=False),
        sa.Column("key", sa.BigInteger(), nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "logged_urls",
        sa.Column("crawl_id", sa.Integer(), primary_key=True),
        sa.Column("key", sa.BigInteger(), primary_key=True),
        sa.Column("site", sa.Text(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("url_key", sa.BigInteger(), nullable=False),
    )
    op.create_table(
        "session_labels",
        sa.Column("crawl_id", sa.Integer(), primary_key=True),
        sa.Column("visitor", sa.BigInteger(), primary_key=True),
        sa.Column("at", sa.BigInteger(), primary_key=True),
        sa.Column("label", sa.Text(), nullable=False),
    )
    op.create_table(
        "audiences",
        sa.Column("link_id", _ROW_ID, primary_key=True, autoincrement=False),
        sa.Column("crawl_id", sa.Integer(), nullable=False),
        sa.Column("visits", sa.BigInteger(), nullable=False),
        sa.Column("demand", sa.Double(), nullable=False),
    )
    op.create_table(
        "ratings",
        sa.Column("crawl_id", sa.Integer(), primary_key=True),
        sa.Column("visitor", sa.BigInteger(), primary_key=True),
        sa.Column("key", sa.BigInteger(), primary_key=True),
        sa.Column("value", sa.Double(), nullable=False),
    )
