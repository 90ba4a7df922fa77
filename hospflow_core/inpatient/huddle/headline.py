"""The huddle in brief, for the Today page."""

from hospflow_core.inpatient.huddle import today
from hospflow_core.workspace.results import Headline
from hospflow_core.workspace.viewer import Viewer
from hospflow_core.workspace.wording import counted


def headline(viewer: Viewer) -> Headline | None:
    if (totals := today.totals(viewer)) is None:
        return None
    details = [
        f"Most likely {totals.low:,} to {totals.high:,}",
        ", ".join(f"{getattr(totals, group):,} {group}" for group in today.Group),
    ]
    if totals.overdue:
        details.append(f"{counted(totals.overdue, 'order')} over two hours old")
    return Headline(f"{totals.expected:,.0f}", totals.words(viewer.workspace.now()), tuple(details))
