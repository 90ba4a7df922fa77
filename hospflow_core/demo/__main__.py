"""The demo's background work: `python -m hospflow_core.demo finish|play WORKSPACE`."""

import sys

from hospflow_core.workspace import Workspace

job, workspace = sys.argv[1], Workspace.open(sys.argv[2])
if job == "finish":
    from hospflow_core.demo.building import finish

    finish(workspace)
else:
    from hospflow_core.demo.player import obey

    obey(workspace)
