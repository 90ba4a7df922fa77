"""The statements about those in a bed, at a refresh or an update."""

import pandas as pd

from hospflow_core.inpatient.barriers.chart import Chart
from hospflow_core.inpatient.readiness import statements
from hospflow_core.inpatient.readiness.published import COLUMNS, STATEMENTS
from hospflow_core.learning.task import Run
from hospflow_core.workspace.results import Result


def publish(run: Run, chart: Chart, patients: pd.DataFrame) -> dict[Result, pd.DataFrame]:
    """The stays of `chart` are read again. Any other of `patients` keeps what was last published."""
    stays = patients["stay_id"]
    earlier = run.result(STATEMENTS)
    is_read = stays.isin(chart.timeline.stays) | (earlier is None)
    rows = pd.concat(
        [
            statements.in_events(run.facts, chart.catalogue, chart.classifier, stays[is_read]),
            statements.in_notes(run.facts, chart.catalogue, chart.classifier, stays[is_read]),
            None if earlier is None else earlier.loc[earlier["stay_id"].isin(stays[~is_read]), list(COLUMNS)],
        ]
    )
    return {STATEMENTS: rows.merge(patients[["stay_id", "patient_id", "unit"]])}
