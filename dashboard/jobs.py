"""Long work started from a page runs as a `hospflow` command, outside the server's process.

Its progress is kept in the workspace, so a reload, a colleague and another server process all see the same job.
"""

import json
import subprocess
import sys
import threading
from dataclasses import dataclass
from pathlib import Path

import streamlit as st
from filelock import BaseFileLock, FileLock, Timeout

from dashboard import session
from hospflow_core.workspace import Workspace, wording
from hospflow_core.workspace.manifest import digest
from hospflow_core.workspace.pruning import SCRATCH
from hospflow_core.workspace.roles import Permission
from hospflow_core.workspace.viewer import Viewer

WORKING, FINISHED, FAILED, INTERRUPTED = "Working…", "Finished", "Failed", "Interrupted"
LINES_SHOWN = 8


@dataclass(frozen=True)
class Job:
    workspace: Workspace
    commands: tuple[list[str], ...]

    def start(self) -> bool:
        """False if somebody else just has."""
        self._folder.mkdir(parents=True, exist_ok=True)
        if (lock := self._locked()) is None:
            return False
        (self._folder / "ending").unlink(missing_ok=True)
        (self._folder / "output").write_bytes(b"")
        threading.Thread(target=self._run, args=[lock], daemon=True).start()
        return True

    def state(self) -> str:
        """Empty if it has not run lately. An ending has its time, so that an old run is not taken for a new one."""
        if not (self._folder / "output").exists():
            return ""
        if (lock := self._locked()) is None:
            return WORKING
        try:
            return self._read("ending") or INTERRUPTED  # its server process stopped
        finally:
            lock.release()

    def output(self) -> str:
        return "\n".join(self._read("output").splitlines()[-LINES_SHOWN:])

    @property
    def _folder(self) -> Path:
        return self.workspace.root / SCRATCH / f"job-{digest(json.dumps(self.commands))[:16]}"

    def _locked(self) -> BaseFileLock | None:
        """The wait outlasts another tab's look at the state."""
        lock = FileLock(self._folder / "lock", mode=0o600, thread_local=False)
        try:
            lock.acquire(timeout=0.05, poll_interval=0.01)
        except Timeout:
            return None
        return lock

    def _read(self, name: str) -> str:
        try:
            return (self._folder / name).read_text(encoding="utf-8", errors="replace")
        except FileNotFoundError:
            return ""

    def _run(self, lock: BaseFileLock) -> None:
        try:
            ending = FINISHED if all(map(self._succeeds, self.commands)) else FAILED
            said = f"{ending} {wording.time(self.workspace.now())}"
            (self._folder / "ending").write_text(said, encoding="utf-8")
        finally:
            lock.release()

    def _succeeds(self, arguments: list[str]) -> bool:
        command = [sys.executable, "-Pu", "-X", "utf8", "-m", "hospflow_core.cli", *arguments]
        with (self._folder / "output").open("ab") as output:
            where = ["--workspace", str(self.workspace.root)]
            return subprocess.call([*command, *where], stdout=output, stderr=subprocess.STDOUT) == 0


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
    job = Job(viewer.workspace, commands)
    state = job.state()
    if st.button(
        label, key, type="primary" if primary else "secondary", disabled=state == WORKING or not possible
    ):
        if job.start():
            viewer.audit("run", "; ".join(" ".join(command) for command in commands))
        st.rerun()
    if state == WORKING:
        _follow(job)
    elif state:
        is_done = state.startswith(FINISHED)
        st.status(state, expanded=not is_done, state="complete" if is_done else "error").text(job.output())


@st.fragment(run_every=1)
def _follow(job: Job) -> None:
    session.viewer()
    if job.state() != WORKING:
        st.rerun()
    st.status(WORKING, expanded=True, state="running").text(job.output())
