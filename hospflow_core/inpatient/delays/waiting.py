"""The patients who are ready and waiting, and those whose placement should start now."""

import pandas as pd

from hospflow_core.inpatient.days import DAY
from hospflow_core.inpatient.delays import plans
from hospflow_core.inpatient.delays.corrections import NOT_STARTED
from hospflow_core.inpatient.huddle.board import Board
from hospflow_core.inpatient.huddle.lookups import among, lists_by_stay
from hospflow_core.inpatient.placement.published import PLACEMENT_NEEDS
from hospflow_core.inpatient.readiness.published import NOT_READY, YES, Source, Topic
from hospflow_core.inpatient.settings import HuddleSettings
from hospflow_core.tables import MISSING_KINDS
from hospflow_core.workspace.cache import cached
from hospflow_core.workspace.viewer import Viewer

# For a patient who is going on to other care: the step reached, what the chart then lacks, and the step that follows
_NEXT_STEPS = pd.DataFrame(
    [
        (NOT_STARTED, "No referral charted", "referred"),
        ("referred", "No acceptance charted", "accepted"),
        ("accepted", "Next step not charted", "authorised"),
        ("authorised", "No transport charted", "transport"),
    ],
    columns=["step", "label", "next_step"],
)
TO_RENEW = "Authorisation to renew"
_ACUTE = ["medicines", "vitals"]  # categories whose news may mean a setback
_KEPT = [
    *(
        "stay_id",
        "patient_id",
        "name",
        "record_number",
        "unit",
        "bed",
        "bed_order",
        "admitted_at",
        "day_of_stay",
    ),
    *("comfort_care", "team_date", "model_date", "ordered_at", "p_three_days"),
]


@cached
def everyone(viewer: Viewer) -> pd.DataFrame:
    """Each patient in a bed, with the columns of `planned` and the day that they `leaves_on`."""
    board = Board(viewer)
    rows = board.patients.reindex(columns=[*_KEPT, "payer", "attending"]).merge(planned(viewer))
    payer, by_team = rows["payer"].astype("str"), rows["team_date"] >= board.today
    return rows.assign(
        payer=payer.mask(payer.str.lower().str.replace(" ", "_").isin(MISSING_KINDS)),
        # The day that the team gave, while it has not passed; otherwise the model's.
        leaves_on=rows["team_date"].where(by_team, rows["model_date"].clip(lower=board.today)),
        by_team=by_team,
    )


@cached
def planned(viewer: Viewer) -> pd.DataFrame:
    """Each plan, with the `days_waiting` if ready, and what the patient is `waiting_for`.

    `setbacks` are treatments and vital signs that were charted after the last word that the patient is ready.
    """
    today, rows = Board(viewer).today, plans.plans(viewer)
    barriers = open_barriers(viewer)
    labels = barriers[["stay_id", "label"]]
    is_new = barriers["evidence_at"] > barriers["confirmed_at"]
    notice = viewer.workspace.settings(HuddleSettings).placement_notice_days
    setbacks = lists_by_stay(labels[is_new & barriers["category"].isin(_ACUTE)], "label", rows)
    return rows.assign(
        is_ready=rows["ready_since"].notna(),
        days_waiting=(today - rows["ready_since"].dt.normalize()).dt.days.clip(lower=0).astype("Int64"),
        waiting_for=lists_by_stay(labels[barriers["actionable"]], "label", rows),
        setbacks=setbacks,
        in_doubt=rows["doubt"].fillna("").astype(bool) | setbacks.map(len).gt(0),
        authorisation_due=rows["authorisation_ends"] <= today + notice * DAY,
    )


@cached
def ready(viewer: Viewer) -> pd.DataFrame:
    """The longest wait first."""
    rows = everyone(viewer)
    return rows[rows["is_ready"]].sort_values(["ready_since", "stay_id"], ignore_index=True)


@cached
def expiring(viewer: Viewer) -> pd.DataFrame:
    """Those whose authorisation has ended or soon will, ready or not. The soonest first."""
    rows = everyone(viewer)
    return rows[rows["authorisation_due"] | rows["authorisation_unread"]].sort_values(
        ["authorisation_ends", "stay_id"], ignore_index=True
    )


@cached
def taken_off(viewer: Viewer) -> pd.DataFrame:
    """Those whom somebody took off the list today, and who have not come back."""
    said, rows = plans.statements(viewer), everyone(viewer)
    last = said[(said["topic"] == Topic.READY) & (said["source"] == Source.HAND)].drop_duplicates(
        "stay_id", keep="last"
    )
    last = last[(last["value"] != YES) & (last["at"] >= Board(viewer).today)]
    return rows[among(rows["stay_id"], last["stay_id"]) & ~rows["is_ready"]]


def open_barriers(viewer: Viewer, *, on_wall: bool = False) -> pd.DataFrame:
    """The huddle's open barriers, less advice and those that the plan has overtaken.

    Two more come `from_plan`. One is an authorisation that has ended. The other is only inferred: the `next_step`
    of a ready patient going on to other care, with nothing charted for case management and no order today.
    """
    return _open_barriers(viewer, on_wall)


@cached
def _open_barriers(viewer: Viewer, on_wall: bool) -> pd.DataFrame:
    board, plan = Board(viewer, on_wall=on_wall), plans.plans(viewer)
    rows = board.barriers[board.barriers["open"] & ~board.barriers["advice"]]
    rows = rows.merge(plan[["stay_id", "step", "step_at", "ready_since", "confirmed_at"]])
    raised_at = rows.get("first_known_at", rows["known_at"]).fillna(rows["recorded_at"])
    is_overtaken = plans.is_settled(rows["barrier"], raised_at, rows["step"], rows["step_at"])
    rows = rows[~is_overtaken & ~(rows["barrier"].eq(NOT_READY) & rows["ready_since"].notna())]

    team = board.catalogue.set_index("barrier")["team"].get("placement", "Case management")
    goes_on = (plan["destination"].notna() | plan["step"].notna()) & (plan["destination"] != plans.HOME)
    has_none = ~among(plan["stay_id"], rows["stay_id"][rows["actionable"] & (rows["team"] == team)])
    orders = board.everyone.reindex(columns=["stay_id", "ordered_at"])  # format 1 has none
    is_ordered = among(
        plan["stay_id"], orders["stay_id"][pd.to_datetime(orders["ordered_at"]) >= board.today]
    )
    steps = plan[plan["ready_since"].notna() & goes_on & has_none & ~is_ordered].fillna({"step": NOT_STARTED})
    lapsed = plan[plan["authorisation_ends"] < board.today]
    lapsed = lapsed.assign(label=TO_RENEW, recorded_at=lapsed["authorisation_ends"] + DAY)
    implied = pd.concat(
        [_evidenced(steps.merge(_NEXT_STEPS), Topic.STEP), _evidenced(lapsed, Topic.AUTHORISATION)]
    )
    implied = implied.assign(team=team, open=True, advice=False, actionable=True, from_plan=True)
    implied = implied.assign(evidence="") if board.discreet else implied
    return pd.concat([rows.assign(from_plan=False), implied], ignore_index=True)


def _evidenced(rows: pd.DataFrame, topic: Topic) -> pd.DataFrame:
    names = {f"{topic}_evidence": "evidence", f"{topic}_at": "evidence_at", f"{topic}_has_clock": "has_clock"}
    return rows.rename(columns=names).filter(
        ["stay_id", "label", "next_step", "recorded_at", *names.values()]
    )


@cached
def to_start(viewer: Viewer) -> pd.DataFrame:
    """Those who may `need` a facility or home care and have no referral, by the chart or by the model.

    Those that the chart names come first, then the soonest to leave. A charted plan for home outranks the model.
    """
    board, rows = Board(viewer), everyone(viewer)
    rows = rows[rows["step"].isna() & ~rows["comfort_care"]]
    needs = viewer.read(PLACEMENT_NEEDS)
    needs = pd.DataFrame({"stay_id": []}, dtype="str") if needs is None else needs
    rows = rows.merge(needs.reindex(columns=["stay_id", "p_placement", "need", "reasons"]), how="left")
    advice = board.barriers[board.barriers["open"] & board.barriers["placement"] & board.barriers["advice"]]
    advised = lists_by_stay(advice, "label", rows)
    is_planned = rows["destination"].notna()
    need = plans.in_words(rows["need"].astype("str")).mask(advised.map(bool), plans.FACILITY)
    rows = rows.assign(
        need=rows["destination"].fillna(need),
        by_chart=is_planned | advised.map(bool),
        p_placement=rows["p_placement"].astype(float),
        why=[
            [*([evidence] if planned else []), *labels]
            or (list(reasons) if pd.api.types.is_list_like(reasons) else [])
            for planned, evidence, labels, reasons in zip(
                is_planned, rows["destination_evidence"], advised, rows["reasons"], strict=True
            )
        ],
    )
    rows = rows[rows["need"].notna() & ~rows["need"].isin([plans.HOME, plans.DESTINATIONS["transfer"]])]
    order = {"by_chart": False, "is_ready": False, "leaves_on": True, "p_placement": False, "stay_id": True}
    return rows.sort_values(list(order), ascending=list(order.values()), ignore_index=True)
