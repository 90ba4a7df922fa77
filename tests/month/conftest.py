import shutil

import pytest

from hospflow_core import pipeline
from hospflow_core.workspace import Workspace


@pytest.fixture(scope="session")
def counted(imported, tmp_path_factory):
    """The made-up hospital with its month published. Shared: do not change it."""
    folder = tmp_path_factory.mktemp("counted")
    shutil.copytree(imported.root, folder, dirs_exist_ok=True)
    pipeline.refresh(workspace := Workspace.open(folder), ["month"])
    return workspace
