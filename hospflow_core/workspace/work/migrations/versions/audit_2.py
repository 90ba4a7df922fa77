"""Lists of patients that a line can refer to, and the record numbers of the erased. Both append-only."""

import sqlalchemy as sa
from alembic import op

revision = "audit_2"
down_revision = "audit_1"


def upgrade() -> None:
    op.add_column("audit_log", sa.Column("list_key", sa.Text, index=True))
    op.create_table(
        "audit_lists",
        sa.Column("list_key", sa.Text, primary_key=True),
        sa.Column("patient_id", sa.Text, primary_key=True, index=True),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "audit_erased",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("number_digest", sa.Text, nullable=False, index=True),
        sa.Column("patient_id", sa.Text, nullable=False),
    )
    for table in ("audit_lists", "audit_erased"):
        if op.get_bind().dialect.name == "sqlite":
            for verb in ("update", "delete"):
                op.execute(
                    f"""CREATE TRIGGER {table}_no_{verb} BEFORE {verb} ON {table}
                        BEGIN SELECT raise(ABORT, 'The audit log is append-only'); END"""
                )
        else:
            op.execute(
                f"""CREATE TRIGGER {table}_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON {table}
                    EXECUTE FUNCTION audit_log_refuse()"""
            )
