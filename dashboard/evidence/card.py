"""The model card: one self-contained file for a governance committee."""

from dashboard import markup, takeaway
from dashboard.evidence.groups import COLUMNS, NO_GAP, NO_LATER, OFFERS
from dashboard.evidence.results import MEASURES, TOO_LITTLE
from hospflow_core.evidence.report import Report
from hospflow_core.workspace.settings import Site


def download(report: Report) -> None:
    name = f"model-card-{report.outcome.name}.html"
    takeaway.download(report.viewer, "Model card", name, lambda: model_card(report).encode())


def model_card(report: Report) -> str:
    workspace, about = report.viewer.workspace, report.about
    league = report.league() if about else None
    calibration = report.evaluated("calibration")
    return markup.render(
        "evidence/card.html",
        title=f"Model card: {report.outcome.title}",
        printed_at=workspace.now(),
        printed_by=report.viewer.user,
        made_up=workspace.manifest()["demo"],
        site=workspace.settings(Site).name,
        outcome=report.outcome,
        version=report.version,
        about=about,
        too_little=TOO_LITTLE,
        league=[] if league is None else league.astype(object).fillna("").to_dict("records"),
        measures={name: spec for name, spec in MEASURES.items() if league is not None and name in league},
        tenths=calibration[calibration["method"] == about["in_use"]].to_dict("records") if about else [],
        leading=[report.named(name) for name in report.importance().index[:10]],
        features=sorted(report.labels.values()),
        rule_of_thumb="",  # the card says so itself, for this outcome
        is_baseline=report.is_baseline,
        held_back=report.evaluated("held_back").to_dict("records"),
        group_tables=[
            (rows.to_dict("records"), columns, "" if rows["gap"].any() else all_clear)
            for rows, columns, all_clear in (
                (report.evaluated("groups"), COLUMNS[report.outcome.objective], NO_GAP),
                (report.monitored("offers"), OFFERS, NO_LATER),
            )
            if len(rows)
        ],
        weeks=report.monitored("weeks").to_dict("records"),
        warnings=report.alarms,
    )
