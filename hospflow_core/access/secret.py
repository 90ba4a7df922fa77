"""The one secret that a workspace's server processes share. It protects nothing lasting, so no backup holds it."""

import hmac
import secrets

from filelock import FileLock

from hospflow_core.workspace import Workspace

FILE = "server.key"


def derived(workspace: Workspace, purpose: str) -> str:
    """The same in every process, and no clue to `purpose` for whoever has only the database."""
    file = workspace.root / FILE
    with FileLock(file.with_suffix(".lock"), mode=0o600):
        if not (file.exists() and file.stat().st_size):
            file.touch(0o600)
            file.write_bytes(secrets.token_bytes(32))
        return hmac.new(file.read_bytes(), purpose.encode(), "sha256").hexdigest()
