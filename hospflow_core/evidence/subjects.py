"""What the Evidence page studies, and the words for each."""

from dataclasses import dataclass

from hospflow_core.learning.estimator import Target
from hospflow_core.workspace.results import Result
from hospflow_core.workspace.roles import Permission


@dataclass(frozen=True)
class Subject:
    name: str
    title: str
    task: str
    target: Target
    cases: str  # what is counted, in the plural
    outcome: str  # for a chance, what the flagged ones did; for an amount, its unit
    use: str
    limits: str
    contest: int | None = 0  # its place among the model's contests; None if it follows from another model
    of_patients: bool = True  # rather than of totals, which have no patient groups
    offers_slots: bool = False
    has_teams_date: bool = False

    @property
    def is_main_chance(self) -> bool:
        """Such a subject is the one that vendors score, and under which its model's inputs are followed."""
        return self.target == "chance" and self.contest == 0

    @property
    def studies(self) -> str:
        """Where its later months are published, once for each version of the model."""
        return f"evidence/{self.name}"

    @property
    def watches(self) -> str:
        """Where its record in use is published, at every refresh."""
        return f"monitoring/{self.name}"

    def study(self, table: str) -> Result:
        return Result(self.studies, table, Permission.EVIDENCE)

    def watch(self, table: str) -> Result:
        return Result(self.watches, table, Permission.EVIDENCE)


_FOR_HELP = (
    "Risk is for offering help. Do not overbook, refuse or delay a visit by a patient's own risk: "
    "that makes disadvantaged patients wait longer."
)
_DECLARED = (
    Subject(
        "discharge",
        "Leaving today",
        "discharge",
        "chance",
        "patients",
        "left that day",
        use="Ranks a unit's patients for the morning huddle by the chance of leaving alive that day.",
        limits="It does not say that a patient is ready: a clinician decides that. It sees only what was "
        "charted by the cut-off. What clearing a barrier would do is an estimate, not a tested cause.",
        has_teams_date=True,
    ),
    Subject(
        "stay",
        "Length of stay",
        "stay",
        "amount",
        "stays",
        "nights",
        use="Gives the nights to expect of a stay at admission, from the same model as leaving today.",
        limits="Little about a stay is known at admission, so single stays often differ by days. "
        "It is no target for a patient's stay.",
        contest=None,
    ),
    Subject(
        "census",
        "Beds",
        "census",
        "amount",
        "forecasts",
        "beds",
        use="Forecasts the hospital's census at each of the next 14 midnights, for planning beds and staff.",
        limits="It cannot foresee an outbreak, a strike or a closure. Demand that was turned away is not "
        "in the data.",
        contest=None,
        of_patients=False,
    ),
    Subject(
        "no-show",
        "No-shows",
        "no-show",
        "chance",
        "visits",
        "were missed",
        use="Chooses which patients to call before a visit, and which slots to offer.",
        limits=_FOR_HELP,
        offers_slots=True,
    ),
    Subject(
        "late-cancellation",
        "Late cancellations",
        "no-show",
        "chance",
        "visits",
        "were cancelled late",
        use="Tells late cancellations from attended visits, so that gaps can be foreseen and filled.",
        limits=_FOR_HELP,
        contest=1,
    ),
    Subject(
        "readmission",
        "Readmission",
        "readmission",
        "chance",
        "patients",
        "were back within 30 days",
        use="Chooses which patients get extra follow-up after discharge.",
        limits="A return to another hospital is not seen. A highlighted phrase is what moved the score, "
        "not a cause. It must not decide whether a patient is discharged.",
    ),
    Subject(
        "case-mix",
        "Case mix",
        "case-mix",
        "amount",
        "stays",
        "nights",
        use="Compares observed with expected stay across services, from coded abstracts.",
        limits="Its inputs are coded after discharge, so it is no forecast. Abstracts have no dates, so it "
        "is judged on a fifth of them drawn by lot.",
    ),
)
SUBJECTS = {subject.name: subject for subject in _DECLARED}
