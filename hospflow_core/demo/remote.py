"""The pages' handle on the process that plays the demo's day, which keeps the models out of the server."""

import subprocess
import sys
import threading
from datetime import time

from hospflow_core.workspace import Workspace

PLAN = "made-up.json"  # in the workspace: what its hospital was made from
DAY_STARTS, DAY_ENDS = time(5, 30), time(22)
PLAY, PAUSE, START_OVER = "play", "pause", "start over"  # any other order is a time to skip to
DONE, ENDED = "done", "ended"  # any other answer is a failure


def can_play(workspace: Workspace) -> bool:
    return workspace.manifest()["demo"] and (workspace.root / PLAN).exists()


class Remote:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.is_playing, self.failure = workspace, False, ""
        self._unanswered = 0
        self._player: subprocess.Popen[str] | None = None
        self._lock = threading.Lock()

    @property
    def is_busy(self) -> bool:
        return self._unanswered > 0

    def order(self, order: str) -> None:
        """Returns at once."""
        with self._lock:
            if self._player is None:
                command = [sys.executable, "-P", "-m", __package__, "play", str(self.workspace.root)]
                self._player = subprocess.Popen(
                    command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
                )
                threading.Thread(target=self._listen, args=[self._player], daemon=True).start()
            self.is_playing, self.failure = order == PLAY, ""
            self._unanswered += 1
            print(order, file=self._player.stdin, flush=True)

    def _listen(self, player: subprocess.Popen[str]) -> None:
        with player:
            for answer in map(str.strip, player.stdout or ()):
                with self._lock:
                    if answer == DONE:
                        self._unanswered -= 1
                    else:
                        self.is_playing, self.failure = False, "" if answer == ENDED else answer
            with self._lock:
                self._player, self._unanswered, self.is_playing = None, 0, False
                self.failure = "The day stopped playing. Try again."
