"""What the month measures. Each is a total over cases, so it adds up across units and months."""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True)
class Measure:
    key: str
    title: str
    cases: str  # what it is averaged over, in the singular
    spec: str  # how its value is written
    unit: str = ""
    has_expected: bool = False
    higher_is_better: bool = False
    is_sum: bool = False  # its value is the total itself

    @property
    def heading(self) -> str:
        return self.title + f", {self.unit}" * bool(self.unit)

    @property
    def compared_as(self) -> str:
        """What a pilot is judged on."""
        return f"{self.title}, ratio to expected" if self.has_expected else self.heading

    def written(self, value: float | None) -> str:
        return "" if pd.isna(value) else f"{value:{self.spec}} {self.unit}".strip()


STAY = Measure("stay", "Average stay", "discharge", ".1f", "days", has_expected=True)
BEFORE_NOON = Measure("before_noon", "Left before noon", "discharge", ".0%", higher_is_better=True)
ORDER_TO_LEAVING = Measure("order_to_leaving", "Order to leaving", "discharge", ".1f", "hours")
BED_WAIT = Measure("bed_wait", "Wait for a bed", "request", ".1f", "hours")
AVOIDABLE = Measure("avoidable", "Avoidable days", "discharge", ",.0f", is_sum=True)
READMITTED = Measure("readmitted", "Back within 30 days", "discharge", ".1%", has_expected=True)
MISSED = Measure("missed", "Missed visits", "visit", ".1%", has_expected=True)

MEASURES = {
    measure.key: measure
    for measure in (STAY, BEFORE_NOON, ORDER_TO_LEAVING, BED_WAIT, AVOIDABLE, READMITTED, MISSED)
}
EXCESS = Measure("excess", "Excess days", "discharge", "+z,.0f", is_sum=True)  # a reading of STAY

# How complete a month is: the share of discharges with an abstract, of live discharges and of bed requests
# with a time of day, and of past visits with an outcome.
CODED, TIMED_DISCHARGES, TIMED_REQUESTS, SETTLED = "coded", "timed_discharges", "timed_requests", "settled"
