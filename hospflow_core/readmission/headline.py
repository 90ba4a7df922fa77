"""The readmission list in brief, for the Today page."""

from hospflow_core.readmission import published
from hospflow_core.readmission.published import IN_DOUBT, NOT_BOOKED
from hospflow_core.readmission.worklist import ranked
from hospflow_core.workspace import results
from hospflow_core.workspace.cache import cached
from hospflow_core.workspace.results import Headline
from hospflow_core.workspace.roles import Permission
from hospflow_core.workspace.viewer import Viewer


@cached
def headline(viewer: Viewer) -> Headline | None:
    if not viewer.may(Permission.READMISSION) or not results.current(viewer.workspace, published.TASK):
        return None
    risks = ranked(viewer)
    high = risks[(risks["band"] == published.HIGH) & risks["need_work"]]
    gone = high[~high["in_bed"]]
    counts = {
        "still in a bed": len(high) - len(gone),
        "discharged with no follow-up visit booked": (gone["follow_up"] == NOT_BOOKED).sum(),
        "discharged with a visit they are likely to miss": (gone["follow_up"] == IN_DOUBT).sum(),
    }
    return Headline(
        f"{len(high):,}",
        f"{'patient' if len(high) == 1 else 'patients'} at high risk of being back within 30 days",
        tuple(f"{count:,} {who}" for who, count in counts.items() if count),
    )
