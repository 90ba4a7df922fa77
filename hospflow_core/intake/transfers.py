"""A patient whose unit changed in `stays`, with no move to say so, gets a move at the moment of that file."""

from __future__ import annotations

from datetime import datetime

from hospflow_core.intake.dating import Dated
from hospflow_core.intake.store import Store, timestamp
from hospflow_core.workspace.manifest import Part

# An inferred move has no file behind it, so any file's row with its key replaces it.
NO_SOURCE = timestamp("1700-01-01")
INFERRED = f"source_as_of = {NO_SOURCE}"


def infer_moves(stores: dict[str, Store], stays_before: list[Part], files: list[Dated]) -> list[str]:
    """Returns what to tell the analyst."""
    stays, moves = stores["stays"], stores["moves"]
    if not moves.count or not stays_before:
        return []
    if any(one.file.table is moves.table for one in files):  # the real move may have come since
        moves.remove(f"""(stay_id, moved_at) IN (
            SELECT (stay_id, moved_at) FROM {moves.rows()}
            WHERE withdrawn IS NULL AND stay_id IN (SELECT stay_id FROM {moves.rows()} WHERE {INFERRED})
            QUALIFY {INFERRED} AND unit = lag(unit) OVER (PARTITION BY stay_id ORDER BY moved_at))""")
    moments = [one.moment for one in files if one.file.table is stays.table]
    if not moments:
        return []
    moment = min(max(moments), datetime.fromisoformat(stays.change.manifest["exported"] or "")).replace(
        microsecond=0
    )
    inferred = f"""
        SELECT stay_id, greatest({timestamp(moment)}, last.moved_at + INTERVAL 1 SECOND) AS moved_at,
               true AS moved_at_has_clock, new.unit, new.bed, {NO_SOURCE} AS source_as_of
        FROM {stays.shown()} new JOIN {stays.rows(stays_before)} old USING (stay_id)
        JOIN (SELECT stay_id, max(moved_at) AS moved_at, arg_max(unit, moved_at) AS unit
              FROM {moves.shown()} GROUP BY 1) last USING (stay_id)
        WHERE new.discharged_at IS NULL AND new.unit <> old.unit AND new.unit <> last.unit
              AND last.moved_at <= old.source_as_of"""
    if not (count := stays.scratch.create("inferred", inferred)):
        return []
    moves.add("inferred", ["stay_id", "moved_at", "moved_at_has_clock", "unit", "bed"])
    return [f"Patients whose unit changed in stays, with no move: {count:,}. They are shown on the new unit."]
