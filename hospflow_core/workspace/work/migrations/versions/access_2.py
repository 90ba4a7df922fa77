"""Recent wrong passwords, so that every server process counts the same ones."""

import sqlalchemy as sa
from alembic import op

revision = "access_2"
down_revision = "access_1"


def upgrade() -> None:
    op.create_table(
        "wrong_passwords",
        sa.Column("guesser", sa.Text, nullable=False, index=True),
        sa.Column("missed_utc", sa.DateTime, nullable=False),
        sa.Column("expires_utc", sa.DateTime, nullable=False),
    )
