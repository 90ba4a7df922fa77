"""What a pasted sentence or note would raise, by the model and the catalogue in use. Nothing is stored."""

import pandas as pd

from hospflow_core.errors import HospFlowError
from hospflow_core.inpatient.barriers import catalogue, teaching
from hospflow_core.inpatient.barriers.language.features import passages
from hospflow_core.inpatient.barriers.sentences import said_in
from hospflow_core.inpatient.leaving.model import LeavingModel
from hospflow_core.learning import versions
from hospflow_core.workspace.roles import Permission
from hospflow_core.workspace.viewer import Viewer

MOST_CHARACTERS = 50_000
# The chance of being on a barrier's topic, from which a sentence that decides nothing is listed
NOTICED_FROM = 0.3
RAISES, CLEARS, NEITHER = "Raises", "Clears", "Neither"


def try_text(viewer: Viewer, text: str) -> pd.DataFrame:
    """Each `sentence` with each barrier that it speaks of: what it `does`, and the chances `open` and `cleared`."""
    viewer.require(Permission.EVIDENCE)
    if len(text) > MOST_CHARACTERS:
        raise HospFlowError(f"The text may have {MOST_CHARACTERS:,} characters; this has {len(text):,}.")
    workspace, asked = viewer.workspace, passages(text)
    rules = catalogue.current(workspace)
    classifier = versions.in_use(workspace, LeavingModel).charting.classifier or teaching.trained(
        workspace, workspace.facts()
    )
    rows = []
    for passage, readings in zip(asked, classifier.read(asked), strict=True):
        said = said_in(rules, passage, readings)
        does = {one.barrier: NEITHER for one in readings if one.on_topic >= NOTICED_FROM}
        does |= {rules.rules[one.rule][0]: RAISES if one.raises else CLEARS for one in said}
        chances = {one.barrier: (one.open, one.cleared) for one in readings}
        rows += [
            (passage.text, rules.barriers[key].name, verdict, *chances.get(key, (None, None)))
            for key, verdict in does.items()
            if key in rules.barriers
        ]
    return pd.DataFrame(rows, columns=["sentence", "label", "does", "open", "cleared"])
