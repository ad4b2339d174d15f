"""Keep each station's outlook beside its forecast."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    # The service reissues every forecast as it starts, which fills this in.
    op.add_column("forecasts", sa.Column("outlook", sa.LargeBinary(), nullable=True))
