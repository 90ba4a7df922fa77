"""Pilot units' go-live dates, and the cost of a bed-day."""

import sqlalchemy as sa
from alembic import op

revision = "month_1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "month_go_lives",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("author", sa.Text, nullable=False),
        sa.Column("recorded_at", sa.DateTime, nullable=False),
        sa.Column("unit", sa.Text, nullable=False),
        sa.Column("live_on", sa.Date),
    )
    op.create_table(
        "month_costs",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("author", sa.Text, nullable=False),
        sa.Column("recorded_at", sa.DateTime, nullable=False),
        sa.Column("amount", sa.Float),
        sa.Column("currency", sa.Text, nullable=False),
    )
