"""A correction to staffed beds can be taken back, and knows which of the export's figures it corrected."""

import sqlalchemy as sa
from alembic import op

revision = "beds_2"
down_revision = "beds_1"


def upgrade() -> None:
    op.add_column(
        "staffed_bed_corrections", sa.Column("revision", sa.Integer, nullable=False, server_default="0")
    )
    op.create_table(
        "staffed_bed_withdrawals",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("author", sa.Text, nullable=False),
        sa.Column("recorded_at", sa.DateTime, nullable=False),
        sa.Column("unit", sa.Text, nullable=False),
        sa.Column("correction_id", sa.Integer, nullable=False),
    )
