"""Group submissions into imports, which can be undone."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("submissions", sa.Column("import_id", sa.Integer(), nullable=True))
    op.add_column("submissions", sa.Column("undone_at", sa.DateTime(timezone=True), nullable=True))
    op.execute("UPDATE submissions SET import_id = id WHERE source LIKE 'import %'")
