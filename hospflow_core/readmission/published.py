"""What the readmission task publishes, beside the bands and the follow-ups that it shares with other pages."""

from functools import partial
from typing import Literal

from hospflow_core.workspace.results import Result
from hospflow_core.workspace.roles import Permission
from hospflow_core.workspace.rows import Chance, Inpatient

TASK = "readmission"
HIGH, MEDIUM, LOW = "high", "medium", "low"
HIGH_FROM = 1.5  # times the hospital's usual rate; medium is from the usual rate
SEEN, BOOKED, IN_DOUBT, NOT_BOOKED, UNKNOWN = "Seen", "Booked", "May be missed", "None booked", ""

_result = partial(Result, TASK, needs=Permission.READMISSION)

# Everyone in a bed or lately discharged, with no note text. The three shares add up to the log odds.
RISKS = _result(
    "risks",
    columns="""stay_id patient_id name record_number phone age unit bed in_bed admitted_at discharged_at disposition
    as_of p_readmit band lace reasons notes_read uses_notes starting_share structured_share notes_share follow_up""",
)
# What the next refresh keeps of each case that has not changed, with those who have left the list
SCORES = _result("scores", columns="stay_id patient_id unit digest p_readmit")
NOTE_TEXTS = _result("notes", columns="stay_id patient_id unit note_id note_type written_at text")
# With the other fields of a `highlights.Highlight`
HIGHLIGHTS = _result("highlights", columns="stay_id patient_id unit note_id start end share phrase")
ABOUT = _result("about", columns="definition usual_rate has_notes reads_notes")
FILTERS = Result(TASK, "filters", Permission.EVIDENCE, "filter strength phrase stated share patients in_use")


class ReadmissionRow(Inpatient):
    """Each patient in a bed or lately discharged, with the chance of readmission."""

    in_bed: bool
    p_readmit: Chance
    band: Literal["high", "medium", "low"]
    reasons: list[str]
