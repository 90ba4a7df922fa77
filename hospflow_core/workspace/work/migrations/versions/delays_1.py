"""Corrections to patients' discharge plans, and the team that each person says is theirs."""

import sqlalchemy as sa
from alembic import op

revision = "delays_1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "plan_corrections",
        *_signed(),
        sa.Column("stay_id", sa.Text, nullable=False, index=True),
        sa.Column("patient_id", sa.Text, nullable=False),
        sa.Column("unit", sa.Text, nullable=False),
        sa.Column("topic", sa.Text, nullable=False),
        sa.Column("value", sa.Text),
        sa.Column("since", sa.Date),
        sa.Column("undoes", sa.Integer),
    )
    op.create_table("team_choices", *_signed(), sa.Column("team", sa.Text))


def _signed() -> list[sa.Column]:
    return [
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("author", sa.Text, nullable=False),
        sa.Column("recorded_at", sa.DateTime, nullable=False),
    ]
