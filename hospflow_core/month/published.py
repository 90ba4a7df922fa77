"""What a refresh stores for the month. These are sums, and `figures` hides those of small groups."""

from functools import partial

from hospflow_core.workspace.results import Result
from hospflow_core.workspace.roles import Permission

TASK = "month"
NO_CAMPUS, NO_SERVICE, NO_CLINIC = "No campus given", "No service given", "No clinic given"
PLACES = ["campus", "unit", "service"]
# `expected` is a total too, and `squares` is the sum of each case's squared distance from what it expected.
SUMS = ["cases", "total", "expected", "squares"]

_result = partial(Result, TASK, needs=Permission.TOTALS)

INPATIENTS = _result("inpatients", columns="month campus unit service measure cases total expected squares")
VISITS = _result("visits", columns="month clinic measure cases total expected squares")
# A night goes by the day on whose evening it began
CAUSES = _result("causes", columns="day campus unit service cause bed_days")
# For comparing a pilot, which may start on any day
DAYS = _result("days", columns="day unit measure cases total expected")
# Discharges come from the table `source`. All up to the month `last_followed` have had their 30 days.
ABOUT = _result("about", columns="source through last_followed first_month baseline_first baseline_last")

# No page reads the rest, which the next refresh builds on.
_kept = partial(Result, TASK, needs=Permission.HUDDLE, limited_by_reader=True)
# Each night spent ready, with when its spell `began`
READY = _kept("ready", columns="stay_id patient_id midnight began cause")
ORDERS = _kept("orders", columns="stay_id patient_id ordered_at")
READ = _kept("read", columns="read_at chart_rows complete_from")
