"""The huddle in brief, for the Today page."""

from hospflow_core.inpatient.huddle import published
from hospflow_core.inpatient.huddle.board import Board
from hospflow_core.inpatient.huddle.delays import still_here
from hospflow_core.workspace import results
from hospflow_core.workspace.cache import cached
from hospflow_core.workspace.results import Headline
from hospflow_core.workspace.roles import Permission
from hospflow_core.workspace.viewer import Viewer
from hospflow_core.workspace.wording import counted, day


@cached
def headline(viewer: Viewer) -> Headline | None:
    if not (viewer.may(Permission.HUDDLE) and results.current(viewer.workspace, published.TASK)):
        return None
    board = Board(viewer)
    patients, waiting = board.patients, still_here(board).query("needs_cause and not has_left")
    counts = {
        "expected to leave in all, adding up everyone's chances": round(patients["p_discharge"].sum()),
        "with one thing left": patients["one_left"].sum(),
        "needing a placement soon": patients["placement_soon"].sum(),
        "expected out earlier and still here, with no reason given": waiting["stay_id"].nunique(),
    }
    return Headline(
        f"{patients['likely'].sum():,}",
        f"of {counted(len(patients), 'patient')} likely to leave {day(board.day, board.today)}",
        tuple(f"{count:,} {words}" for words, count in counts.items() if count),
    )
