"""What an administrator tells the month: when each pilot unit went live, and what a bed-day costs."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

import pandas as pd
import sqlalchemy as sa

from hospflow_core.errors import HospFlowError
from hospflow_core.workspace.roles import Permission
from hospflow_core.workspace.viewer import Viewer
from hospflow_core.workspace.work import record_table

HIGHEST_COST, LONGEST_CURRENCY = 1e9, 4

GO_LIVES = record_table(  # a null date takes the unit out of the pilot
    "month_go_lives", sa.Column("unit", sa.Text, nullable=False), sa.Column("live_on", sa.Date)
)
COSTS = record_table(  # a null amount takes the cost back
    "month_costs", sa.Column("amount", sa.Float), sa.Column("currency", sa.Text, nullable=False)
)


@dataclass(frozen=True)
class Cost:
    amount: float
    currency: str

    @property
    def heading(self) -> str:
        return "Cost" + f", {self.currency}" * bool(self.currency)

    @property
    def per_day(self) -> str:
        return self._with_currency(f"{self.amount:,.2f}".removesuffix(".00"))

    def written(self, money: float) -> str:
        """To three figures, since the cost of a bed-day is known no better."""
        return self._with_currency(f"{float(f'{abs(money):.3g}'):,.0f}")

    def _with_currency(self, amount: str) -> str:
        return self.currency + " " * self.currency[-1:].isalpha() + amount


def go_lives(viewer: Viewer) -> pd.Series:
    """By pilot unit, its date."""
    latest = viewer.records(Permission.TOTALS, GO_LIVES).drop_duplicates("unit", keep="last")
    return viewer.limited(latest, "unit").set_index("unit")["live_on"].dropna().sort_index()


def set_go_live(viewer: Viewer, units: Iterable[str], live_on: date | None) -> None:
    viewer.require(Permission.PILOT)
    for unit in units:
        viewer.record(Permission.PILOT, GO_LIVES, unit=unit, live_on=live_on)


def bed_day_cost(viewer: Viewer) -> Cost | None:
    latest = viewer.records(Permission.TOTALS, COSTS).tail(1).dropna(subset="amount")
    return Cost(float(latest["amount"].item()), latest["currency"].item()) if len(latest) else None


def set_bed_day_cost(viewer: Viewer, amount: float | None, currency: str) -> None:
    viewer.require(Permission.PILOT)
    if viewer.units:
        raise HospFlowError("The cost is the whole hospital's, so it needs an account that has every unit.")
    if amount is not None and not 0 < amount <= HIGHEST_COST:
        raise HospFlowError("The cost of a bed-day must be above 0, and at most a billion.")
    if len(currency := currency.strip()) > LONGEST_CURRENCY or not currency.isprintable():
        raise HospFlowError("Give the currency as a sign or a code, such as $ or EUR.")
    viewer.record(Permission.PILOT, COSTS, amount=amount, currency=currency)
