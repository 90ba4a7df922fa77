import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from hospflow_core.access import audit
from hospflow_core.errors import HospFlowError
from hospflow_core.workspace import Workspace, work
from hospflow_core.workspace.roles import Permission
from hospflow_core.workspace.work import database
from tests.access import rows


def test_the_migrations_make_the_declared_tables(workspace):
    with work.engine(workspace).connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), work.metadata) == []


def test_a_database_is_migrated_only_when_it_is_behind(workspace):
    assert database._is_current(work.engine(workspace))
    with work.engine(workspace).begin() as connection:
        connection.exec_driver_sql(
            "UPDATE alembic_version SET version_num = 'audit_1' WHERE substr(version_num, 1, 5) = 'audit'"
        )
    assert not database._is_current(work.engine(workspace))


def test_every_table_of_work_gives_back_what_was_recorded(workspace, viewer_of):
    viewer = viewer_of(workspace)
    assert rows.RECORDS
    for table in rows.RECORDS:
        values = rows.sample(table, "Zoë's; --")
        del values["author"], values["recorded_at"]
        viewer.record(Permission.TOTALS, table, **values)
        assert viewer.records(Permission.TOTALS, table)["author"].tolist() == ["pat"]
        assert rows.everything(workspace)[table.name][0].items() >= values.items()


def test_thirty_people_writing_at_once_lose_no_edit(workspace, viewer_of):
    table, together = rows.RECORDS[0], threading.Barrier(30)

    def write(person):
        viewer = viewer_of(workspace, user=f"person-{person}")
        together.wait()
        for edit in range(5):
            values = rows.sample(table, f"{person}-{edit}")
            del values["author"], values["recorded_at"]
            viewer.record(Permission.TOTALS, table, **values)

    with ThreadPoolExecutor(30) as people:
        list(people.map(write, range(30)))
    expected = sorted(f"person-{person}" for person in range(30) for _ in range(5))
    saved = rows.everything(workspace)
    assert sorted(row["author"] for row in saved[table.name]) == expected
    assert sorted(line["user"] for line in saved["audit_log"]) == expected


def test_a_database_from_a_newer_version_is_refused_untouched(workspace):
    versions = sa.text("SELECT * FROM alembic_version")
    with work.engine(workspace).begin() as connection:
        connection.exec_driver_sql("DELETE FROM alembic_version")
        connection.exec_driver_sql("INSERT INTO alembic_version VALUES ('from_the_future')")
    with pytest.raises(HospFlowError, match="newer HospFlow"):
        work.engine.__wrapped__(workspace)
    with work.engine(workspace).connect() as connection:
        assert connection.execute(versions).all() == [("from_the_future",)]


def test_a_full_database_says_so_and_keeps_what_it_had(tmp_path):
    workspace = Workspace.create(tmp_path)
    audit.log(workspace, "ann", "view")
    with pytest.raises(HospFlowError, match="disk is full"), work.engine(workspace).begin() as connection:
        connection.exec_driver_sql("PRAGMA max_page_count = 1")
        work.log(connection, "bo", "print", "x" * 100_000)
    assert rows.audit_lines(workspace) == [("ann", "view", None)]
