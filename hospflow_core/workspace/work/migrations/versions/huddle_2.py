"""A call can be cleared, and a task edited or removed."""

import sqlalchemy as sa
from alembic import op

revision = "huddle_2"
down_revision = "huddle_1"


def upgrade() -> None:
    with op.batch_alter_table("huddle_calls") as calls:
        calls.alter_column("leaves_on", existing_type=sa.Date, nullable=True)
    op.create_table(
        "huddle_task_edits",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("author", sa.Text, nullable=False),
        sa.Column("recorded_at", sa.DateTime, nullable=False),
        sa.Column("stay_id", sa.Text, nullable=False, index=True),
        sa.Column("patient_id", sa.Text, nullable=False),
        sa.Column("unit", sa.Text, nullable=False),
        sa.Column("task_id", sa.Integer, nullable=False),
        sa.Column("action", sa.Text),
        sa.Column("owner", sa.Text),
        sa.Column("due_at", sa.DateTime),
        sa.Column("removed", sa.Boolean, nullable=False),
    )
