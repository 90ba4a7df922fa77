"""Every past spell of being ready and waiting, and what each of its nights was spent waiting for."""

import numpy as np
import pandas as pd

from hospflow_core.inpatient.barriers import catalogue, teaching
from hospflow_core.inpatient.barriers.catalogue import Catalogue
from hospflow_core.inpatient.barriers.chart import Chart
from hospflow_core.inpatient.barriers.language.classifier import BarrierClassifier
from hospflow_core.inpatient.delays import corrections, plans
from hospflow_core.inpatient.delays.causes import BY_BARRIER, by_plan
from hospflow_core.inpatient.huddle.lookups import among, last_by
from hospflow_core.inpatient.huddle.records import MARKS, Cause, Mark, whole_hospital
from hospflow_core.inpatient.leaving.model import LeavingModel
from hospflow_core.inpatient.readiness import statements
from hospflow_core.inpatient.readiness.published import Topic
from hospflow_core.inpatient.readiness.spells import spells
from hospflow_core.learning.task import Run
from hospflow_core.workspace.facts import Facts
from hospflow_core.workspace.roles import Permission

STAYS_AT_ONCE = 3000
# Years of notes are too many to classify every morning, so only those with one of these words are.
_SPEAKS_OF_READINESS = (
    r"\b(ready|rdy|readiness|medically|clinically|fit|n?m[fors]?fd|nctr|alc|dtoc|reside|cleared|unwell|unstable"
    r"|keep\w* in|(stable|ok|okay|safe) (for|to)|no longer (needs|meets|requires)|remains? inpatient)\b"
)


def waits(run: Run, stay_ids: pd.Series | None = None) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The spells, from `ready_at` to `ended_at`; and a row for each `midnight` within one, with its `cause`."""
    workspace, facts = run.workspace, run.facts
    if LeavingModel.task in run.models:
        charting = run.model(LeavingModel).charting
        rules, classifier = charting.rules, charting.reader(run)
    else:
        rules, classifier = catalogue.current(workspace), teaching.if_needed(workspace, facts)
    stays = facts.query("SELECT stay_id, patient_id, admitted_at, discharged_at FROM stays").astype(
        {"stay_id": "str"}
    )
    stays = stays if stay_ids is None else stays[among(stays["stay_id"], stay_ids)]
    anyone = whole_hospital(workspace)
    marks = anyone.records(Permission.HUDDLE, MARKS)
    said = pd.concat(
        [
            statements.in_events(facts, rules, classifier, stays["stay_id"]),
            statements.in_notes(facts, rules, classifier, stays["stay_id"], _SPEAKS_OF_READINESS),
            corrections.as_statements(anyone.records(Permission.HUDDLE, corrections.CORRECTIONS), marks),
        ],
        ignore_index=True,
    )
    found = spells(said, stays.set_index("stay_id")["discharged_at"].fillna(facts.moment)).merge(stays)
    found = found.assign(
        ready_at=found["ready_at"].clip(lower=found["admitted_at"]),
        ended_at=found["ended_at"].fillna(found["discharged_at"]),
        ended_by=pd.Series("left", found.index)
        .where(found["discharged_at"].notna())
        .mask(found["ended_at"].notna(), "not ready"),
    )[["stay_id", "patient_id", "ready_at", "ended_at", "ended_by", "source"]]
    nights = facts.query(
        """SELECT stay_id, patient_id, source, unnest(generate_series(
                      ready_at::DATE + INTERVAL 1 DAY, coalesce(ended_at, $now), INTERVAL 1 DAY)) AS midnight
           FROM found ORDER BY stay_id, midnight""",
        found=found.astype({"stay_id": "string", "patient_id": "string", "source": "string"}),
        now=facts.moment,
    ).astype({"stay_id": "str"})
    step, place = (
        last_by(nights["stay_id"], nights["midnight"], said[said["topic"] == topic], "at")
        for topic in (Topic.STEP, Topic.DESTINATION)
    )
    raised = _raised(facts, rules, classifier, nights)
    wrong = marks.drop_duplicates(["stay_id", "barrier"], keep="last")
    wrong = wrong[wrong["mark"] == Mark.WRONG]
    raised = raised.merge(wrong[["stay_id", "barrier"]], how="left_anti")
    steps = step.reindex(raised["night"]).set_axis(raised.index)
    raised = raised[~plans.is_settled(raised["barrier"], raised["at"], steps["value"], steps["at"])]
    by_barrier = raised.sort_values(["coded_at", "rank"], ascending=[False, True]).drop_duplicates("night")
    cause = by_barrier.set_index("night")["barrier"].map(_causes(rules)).reindex(nights.index).astype("str")
    needed_approval = among(nights["stay_id"], said["stay_id"][said["value"] == "authorised"])
    return found, nights.assign(cause=cause.fillna(by_plan(step["value"], place["value"], needed_approval)))


def _causes(rules: Catalogue) -> dict[str, Cause]:
    """By barrier. With several open, a night goes to a delay code's, or else to the first here."""
    in_house = [key for key, one in rules.barriers.items() if one.category == "consults"]
    return BY_BARRIER | dict.fromkeys(in_house, Cause.IN_HOUSE)


def _raised(
    facts: Facts, rules: Catalogue, classifier: BarrierClassifier | None, nights: pd.DataFrame
) -> pd.DataFrame:
    """Each barrier with a cause that was open on each `night`, since when, and when any delay code named it."""
    keys = pd.Index(list(rules.barriers))
    ranks = pd.Index(list(_causes(rules))).get_indexer(keys)
    is_coded = np.array([rule.is_delay for _, _, rule in rules.rules])
    parts = []
    for _, cases in nights.groupby(pd.factorize(nights["stay_id"])[0] // STAYS_AT_ONCE):
        chart = Chart(facts, rules, cases.assign(as_of=cases["midnight"]), {}, classifier)
        rows, columns = np.nonzero((chart.raised >= 0) & (ranks >= 0))
        coded = chart.latest(chart.raising[is_coded[chart.raising["rule"]]])
        times = np.append(
            chart.entries["occurred_at"].to_numpy("datetime64[us]")[chart.signals["entry"]],
            np.datetime64("NaT"),
        )
        parts.append(
            pd.DataFrame(
                {
                    "night": cases.index[rows],
                    "stay_id": cases["stay_id"].iloc[rows].array,
                    "barrier": keys[columns],
                    "rank": ranks[columns],
                    "at": times[chart.raised[rows, columns]],
                    "coded_at": times[coded[rows, columns]],
                }
            )
        )
    kinds = {"night": "int", "stay_id": "str", "barrier": "str", "rank": "int"}
    kinds |= dict.fromkeys(("at", "coded_at"), "datetime64[us]")
    return pd.concat([pd.DataFrame(columns=list(kinds)).astype(kinds), *parts], ignore_index=True)
