"""Track the pages that the user's Scrapy components dropped, and the leases that gave up their connections."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("crawls", sa.Column("components_digest", sa.Text()))
    op.add_column("leases", sa.Column("released_at", sa.Double()))
    op.execute("UPDATE links SET reason_code = 'dropped' WHERE reason LIKE 'a pipeline dropped it: %'")
