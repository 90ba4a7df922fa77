"""Undoing an import takes back what was learned and published from it."""

import pandas as pd

from hospflow_core import pipeline
from hospflow_core.intake import import_files, import_frames, undo_import
from hospflow_core.workspace import Workspace, results


def test_after_undoing_swapped_codes_the_right_file_gives_the_right_risks(exports, tmp_path):
    right = pd.read_csv(exports / "appointments.csv", dtype=str).tail(4000)
    swapped = right.assign(status=right["status"].replace({"attended": "no_show", "no_show": "attended"}))
    workspace = Workspace.create(tmp_path)
    import_frames(workspace, {"appointments": swapped})
    pipeline.refresh(workspace, ["no-show"], quick=True)
    assert results.latest(workspace, results.COMING_VISITS)["p_no_show"].mean() > 0.5

    import_files(workspace, [exports / "abstracts.csv"])
    undo_import(workspace)
    assert results.current(workspace, "no-show")  # it read no abstract

    undo_import(workspace)
    assert results.current(workspace, "no-show") is None and not workspace.manifest()["models"]
    import_frames(workspace, {"appointments": right})
    pipeline.refresh(workspace, ["no-show"], quick=True)
    assert results.latest(workspace, results.COMING_VISITS)["p_no_show"].mean() < 0.2
