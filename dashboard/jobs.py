"""Long work started from a page runs as a `hospflow` command, outside the server's process."""

import subprocess
import sys
import threading
from dataclasses import dataclass, field

import streamlit as st

from dashboard import session
from hospflow_core.workspace import Workspace, wording
from hospflow_core.workspace.roles import Permission
from hospflow_core.workspace.viewer import Viewer


@dataclass
class _Job:
    lines: list[str] = field(default_factory=list)
    succeeded: bool | None = None
    ended: str = ""  # shown, so that an old run is not taken for one that covers a newer import

    def run(self, workspace: Workspace, commands: tuple[list[str], ...]) -> None:
        succeeded = False
        try:
            succeeded = all(
                self._command([*command, "--workspace", str(workspace.root)]) for command in commands
            )
        finally:
            self.ended = wording.time(workspace.now())
            self.succeeded = succeeded

    def _command(self, arguments: list[str]) -> bool:
        command = [sys.executable, "-P", "-m", "hospflow_core.cli", *arguments]
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        ) as process:
            self.lines.extend(line.rstrip() for line in process.stdout or ())
        return process.returncode == 0


_jobs: dict[tuple[Workspace, str], _Job] = {}  # shared, so that a reload or a colleague sees the same job


def job_button(
    viewer: Viewer,
    needs: Permission,
    label: str,
    *commands: list[str],
    primary: bool = True,
    possible: bool = True,
    key: str | None = None,
) -> None:
    """A button that runs the commands in turn and shows their progress."""
    viewer.require(needs)
    name = (viewer.workspace, repr(commands))
    running = name in _jobs and _jobs[name].succeeded is None
    if (
        st.button(label, key, type="primary" if primary else "secondary", disabled=running or not possible)
        and not running
    ):
        viewer.audit("run", "; ".join(" ".join(command) for command in commands))
        _jobs[name] = _Job()
        threading.Thread(target=_jobs[name].run, args=(viewer.workspace, commands), daemon=True).start()
        st.rerun()
    if running:
        _follow(_jobs[name])
    elif name in _jobs:
        _status(_jobs[name])


@st.fragment(run_every=1)
def _follow(job: _Job) -> None:
    session.viewer()
    if job.succeeded is not None:
        st.rerun()
    _status(job)


def _status(job: _Job) -> None:
    if job.succeeded is None:
        status = st.status("Working…", expanded=True, state="running")
    else:
        done = job.succeeded
        label = f"{'Finished' if done else 'Failed'} {job.ended}"
        status = st.status(label, expanded=not done, state="complete" if done else "error")
    status.text("\n".join(job.lines[-8:]))
