"""The weekly look: long stays."""

from dashboard import tables, widgets
from dashboard.tables import Column
from hospflow_core.inpatient.census import looking_back
from hospflow_core.inpatient.census.outlook import Outlook, named
from hospflow_core.inpatient.census.published import LONG_STAYS
from hospflow_core.workspace.viewer import Viewer

STAYS = [
    Column("Unit", "name", "strong"),
    Column("Patients", "census", "number"),
    *(Column(f"{nights}+ nights", f"past_{nights}", "number") for nights in LONG_STAYS),
    Column("7+ against last week", "change", "number", spec="+z.0f"),
]


def show(viewer: Viewer) -> None:
    if widgets.is_lit(viewer, "census", "stays") and (outlook := Outlook.of(viewer)):
        rows = looking_back.long_stays(outlook)
        tables.table(rows.assign(name=rows["unit"].map(named)), STAYS, title="Long stays", height=400)
