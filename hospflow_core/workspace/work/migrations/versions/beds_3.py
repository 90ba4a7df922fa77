"""A correction is to the staffed beds or to the blocked ones."""

import sqlalchemy as sa
from alembic import op

revision = "beds_3"
down_revision = "beds_2"


def upgrade() -> None:
    op.alter_column("staffed_bed_corrections", "staffed_beds", new_column_name="beds")
    op.add_column(
        "staffed_bed_corrections", sa.Column("figure", sa.Text, nullable=False, server_default="staffed")
    )
