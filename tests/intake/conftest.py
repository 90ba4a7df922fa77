from functools import cache

import duckdb
import pytest

from hospflow_core.intake import import_files
from hospflow_core.tables import TABLES
from hospflow_core.workspace import Workspace
from hospflow_core.workspace.facts import stored

database = cache(duckdb.connect)  # opening one costs more than a query does


class Site:
    """A workspace, a folder for its files, and the rows that it stores."""

    def __init__(self, folder):
        self.workspace, self.folder = Workspace.create(folder / "workspace"), folder / "files"
        self.folder.mkdir()

    def write(self, name, content):
        path = self.folder / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def take(self, name, content, **options):
        return import_files(self.workspace, [self.write(name, content)], **options)

    def set(self, settings):
        (self.workspace.root / "settings.toml").write_text(settings)

    def rows(self, table, columns, where="true"):
        """The stored rows in order, with every value as text."""
        root = self.workspace.root
        rows = stored(root, TABLES[table], self.workspace.manifest()["facts"].get(table, []))
        sql = f"SELECT COLUMNS(*)::VARCHAR FROM (SELECT {columns} FROM {rows} WHERE {where}) ORDER BY ALL"
        return database().execute(sql).fetchall()

    def column(self, table, name):
        return [value for (value,) in self.rows(table, name)]


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)
